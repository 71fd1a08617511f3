uniform sampler2D values;  // the glyph atlas
in vec2 local;
flat in vec2 extent;
flat in vec4 shape;
flat in vec4 ink;
out vec4 color;

const float BOX = 0.0, GLYPH = 1.0, LINE = 2.0;

void main() {
    color = ink;
    if (shape.x == BOX) {
        vec2 beyond = max(abs(local - 0.5 * extent) - 0.5 * extent + shape.y, 0.0);
        color.a *= shape.y > 0.0 ? clamp(shape.y + 0.5 - length(beyond), 0.0, 1.0) : 1.0;
    } else if (shape.x == GLYPH) {
        color.a *= texelFetch(values, ivec2(shape.zw + local), 0).r;
    } else if (shape.x == LINE) {
        color.a *= line_coverage(local, extent.x, shape.y);
    } else {
        color.rgb = mapped(1.0 - local.y / extent.y, int(shape.y));
    }
}
