// A rectangle of density or waterfall.

uniform vec4 rect;    // left, top, right, bottom
uniform vec4 source;  // the same edges in texels, from the middle of the first
out vec2 at;

void main() {
    at = mix(source.xy, source.zw, corner(gl_VertexID));
    gl_Position = place(mix(rect.xy, rect.zw, corner(gl_VertexID)));
}
