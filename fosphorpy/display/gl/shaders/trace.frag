uniform vec4 ink;
uniform float half_width;
in vec2 local;
flat in float line_length;
out vec4 color;

void main() {
    color = vec4(ink.rgb, ink.a * line_coverage(local, line_length, half_width));
}
