// Put before every shader, after the #version line. All must be valid as both GLSL 140 and 330.
// Positions are in pixels from the widget's top left.

uniform vec2 size;
uniform sampler2D maps;  // two rows: the density's colours and the waterfall's

vec4 place(vec2 pixel) {
    return vec4(2.0 * pixel.x / size.x - 1.0, 1.0 - 2.0 * pixel.y / size.y, 0.0, 1.0);
}

// Which corner of a four-vertex strip this is.
vec2 corner(int vertex) {
    return vec2(vertex & 1, vertex >> 1);
}

// A corner of the smallest rectangle that holds a line and `margin` around it, as (along, across) the line.
vec2 line_corner(int vertex, float line_length, float margin) {
    return mix(vec2(-margin), vec2(line_length + margin, margin), corner(vertex));
}

vec2 line_pixel(vec2 from, vec2 to, vec2 local) {
    vec2 along = from == to ? vec2(1.0, 0.0) : normalize(to - from);
    return from + local.x * along + local.y * vec2(-along.y, along.x);
}

// How much of a pixel a line with round ends covers.
float line_coverage(vec2 local, float line_length, float half_width) {
    float away = length(vec2(local.x - clamp(local.x, 0.0, line_length), local.y));
    return clamp(half_width + 0.5 - away, 0.0, 1.0);
}

vec3 mapped(float value, int which) {
    return texelFetch(maps, ivec2(clamp(value, 0.0, 1.0) * 255.0 + 0.5, which), 0).rgb;
}
