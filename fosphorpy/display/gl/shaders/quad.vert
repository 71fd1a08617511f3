// One instance for each shape of view/canvas.py, and for each glyph.

in vec4 ends;    // two corners, or a line's two ends
in vec4 detail;  // the kind; a radius, half width or colour map; a glyph's place in the atlas
in vec4 tint;
out vec2 local;
flat out vec2 extent;
flat out vec4 shape;
flat out vec4 ink;

const float LINE = 2.0;

void main() {
    shape = detail;
    ink = tint;
    if (detail.x == LINE) {
        extent = vec2(distance(ends.xy, ends.zw), 0.0);
        local = line_corner(gl_VertexID, extent.x, detail.y + 0.5);
        gl_Position = place(line_pixel(ends.xy, ends.zw, local));
    } else {
        extent = ends.zw - ends.xy;
        local = extent * corner(gl_VertexID);
        gl_Position = place(ends.xy + local);
    }
}
