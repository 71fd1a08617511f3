uniform sampler2D values;
uniform vec2 limits;  // the first and last lines that hold anything, so that blending stays between them
uniform vec2 scale;   // value * x + y runs from 0 to 1
uniform int which;
in vec2 at;
out vec4 color;

void main() {
    float value = textureLod(values, vec2(at.x, clamp(at.y, limits.x, limits.y)), 0.0).r;
    color = vec4(mapped(value * scale.x + scale.y, which), 1.0);
}
