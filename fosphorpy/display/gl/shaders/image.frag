uniform sampler2D values;  // a ring of lines
uniform vec2 limits;       // the first and last lines that hold anything, so that blending stays between them
uniform vec2 scale;        // value * x + y runs from 0 to 1
uniform int which;
in vec2 at;
out vec4 color;

float along_line(ivec2 columns, int line, float share) {
    return mix(texelFetch(values, ivec2(columns.x, line), 0).r, texelFetch(values, ivec2(columns.y, line), 0).r, share);
}

// Blends the four nearest values itself, because a Raspberry Pi cannot filter a texture of floats.
void main() {
    ivec2 count = textureSize(values, 0);
    vec2 within = vec2(clamp(at.x, 0.0, float(count.x - 1)), clamp(at.y, limits.x, limits.y));
    ivec2 first = ivec2(within);
    vec2 share = within - vec2(first);
    // Each bin keeps a whole pixel unblended, or a carrier of one bin would be drawn at as little as half its height.
    float blended_width = max(1.0 - abs(dFdx(at.x)), 1e-3);
    share.x = clamp((share.x - 0.5) / blended_width + 0.5, 0.0, 1.0);
    ivec2 columns = ivec2(first.x, min(first.x + 1, count.x - 1));
    int line = first.y < count.y ? first.y : first.y - count.y;
    int next = line + 1 < count.y ? line + 1 : 0;
    float value = mix(along_line(columns, line, share.x), along_line(columns, next, share.x), share.y);
    color = vec4(mapped(value * scale.x + scale.y, which), 1.0);
}
