// The boards that show a bus's or a tram's line. paint is up to four letters of ASCII, and uv runs from -1 to 1.

varying vec3 at;
varying vec2 spot;
flat varying ivec4 letters;
flat varying vec2 board;  // how many letters, and the opacity

#ifdef VERTEX
layout(location = 5) in vec4 place;  // as in agent.glsl
layout(location = 6) in vec4 motion;
layout(location = 7) in vec4 paint;
layout(location = 8) in vec4 status;

// A digit's or a letter's five rows of five dots, from the top left in the highest bit.
int dots(float code) {
    const int font[36] = FONT;
    int ascii = int(code * 255.0 + 0.5), letter = (ascii | 32) - 97;
    return ascii >= 48 && ascii <= 57 ? font[ascii - 48] : letter >= 0 && letter < 26 ? font[10 + letter] : 0;
}

void main() {
    at = place.xyz + posed(position, motion.x, place.w);
    spot = uv;
    letters = ivec4(dots(paint.x), dots(paint.y), dots(paint.z), dots(paint.w));
    board = vec2(dot(step(0.001, paint), vec4(1.0)), status.x);
    gl_Position = project(at, 0.0);
}
#else
void main() {
    if (board.y < 0.5) discard;
    vec2 cell = vec2(spot.x * max(board.x * 3.0 + 0.5, 9.5) + board.x * 3.0 - 0.5, 2.5 - spot.y * 3.4);
    ivec2 whole = ivec2(floor(cell));
    int column = whole.x % 6, letter = clamp(whole.x / 6, 0, 3);
    bool inside = whole.x >= 0 && whole.x < 24 && column < 5 && whole.y >= 0 && whole.y < 5;
    float on = inside ? float(letters[letter] >> (24 - whole.y * 5 - column) & 1) : 0.0;
    on = mix(on, 0.25, smoothstep(1.2, 2.5, fwidth(cell.y)));
    fragment = hazed(receded(dimmed(mix(vec3(0.004), vec3(1.0, 0.6, 0.08), on)), 0.0), clearness(at));
}
#endif
