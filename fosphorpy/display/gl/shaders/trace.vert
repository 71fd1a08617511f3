// One instance for each pair of neighbouring values in a row of the traces' texture.

uniform sampler2D values;
uniform int row;
uniform vec4 mapping;  // x = column * mapping.x + mapping.y, and y = dBFS * mapping.z + mapping.w
uniform float half_width;
uniform int has_holes;
out vec2 local;
flat out float line_length;

vec2 point(int column) {
    return vec2(column, texelFetch(values, ivec2(column, row), 0).r) * mapping.xz + mapping.yw;
}

// A hole lies at the floor, or in the min hold far above any level.
bool is_hole(int column) {
    float level = texelFetch(values, ivec2(column, row), 0).r;
    return has_holes != 0 && (level < -199.9 || level > 310.0);
}

void main() {
    int left = gl_InstanceID, right = left + 1;
    vec2 from = point(is_hole(left) ? right : left), to = point(is_hole(right) ? left : right);
    if (is_hole(left) && is_hole(right))
        from = to = vec2(-100.0);
    line_length = distance(from, to);
    local = line_corner(gl_VertexID, line_length, half_width + 0.5);
    gl_Position = place(line_pixel(from, to, local));
}
