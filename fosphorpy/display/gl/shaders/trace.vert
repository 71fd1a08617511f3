// One instance for each pair of neighbouring values in a row of the traces' texture.

uniform sampler2D values;
uniform int row;
uniform vec4 mapping;  // x = column * mapping.x + mapping.y, and y = dBFS * mapping.z + mapping.w
uniform float half_width;
out vec2 local;
flat out float line_length;

vec2 point(int column) {
    return vec2(column, texelFetch(values, ivec2(column, row), 0).r) * mapping.xz + mapping.yw;
}

void main() {
    vec2 from = point(gl_InstanceID), to = point(gl_InstanceID + 1);
    line_length = distance(from, to);
    local = line_corner(gl_VertexID, line_length, half_width + 0.5);
    gl_Position = place(line_pixel(from, to, local));
}
