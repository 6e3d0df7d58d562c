// uv is (windows along the wall, metres above the street). extra is (seed, wall height, has shops, windows to a door);
// all 0 on a roof.

varying vec3 at;
varying vec3 facing;
varying vec3 albedo;
varying vec2 wall;
flat varying vec4 house;

#ifdef VERTEX
void main() {
    at = placed(position - vec3(0.0, max(uv.y, 0.0) * thermal * 0.9, 0.0));  // no street hides on the thermal map
    facing = normal.xyz;
    albedo = linear(color.rgb);
    wall = uv;
    house = extra;
    gl_Position = project(at, 0.0);
}
#else
const float STOREY = 3.2;

void main() {
    float seed = house.x, top = house.y, storey = wall.y / STOREY;
    float tower = step(TOWER, top);
    float shop = step(storey, 1.0) * house.z;
    float walled = step(0.0, wall.y) * step(floor(storey) + 1.0, top / STOREY + 0.1) * step(0.001, wall.x);
    float wide = mix(0.34 + 0.2 * fract(seed * 7.0), 0.84, max(tower, shop));
    float tall = mix(0.48, 0.66, max(tower, shop));
    float blur = fwidth(wall.y) + 1e-4, from_door = (fract(wall.x / max(house.w, 0.01)) - 0.5) * house.w * BAY;
    float door = band(from_door, 0.65, fwidth(wall.x) * BAY + 1e-4) * band(wall.y - 1.15, 1.15, blur) * step(0.1, house.w);
    door *= 1.0 - smoothstep(0.3, 0.8, blur);
    float cell = hash(floor(vec2(wall.x, storey)) + seed * 90.0), far = smoothstep(0.3, 0.9, fwidth(wall.x));
    // A door takes the place of the windows that it would touch.
    walled *= 1.0 - step(0.1, house.w) * step(storey, 1.0) * step(abs(from_door + (0.5 - fract(wall.x)) * BAY), 0.7 + wide * BAY * 0.5) * (1.0 - shop);
    float pane = stripes(wall.x, wide) * stripes(storey, tall) * walled * (1.0 - door);
    vec3 surface = albedo;
    vec3 glass = vec3(0.035, 0.055, 0.08) + tower * vec3(0.03, 0.08, 0.13);
#if FINE
    float frame = stripes(wall.x, wide + 0.07) * stripes(storey, tall + 0.08) * walled;
    float ledge = max(band(wall.y - top + 0.2, 0.25, blur), band(wall.y - STOREY, 0.1, blur) * house.z);
    surface *= 1.0 - 0.3 * shop;
    surface = mix(surface, vec3(0.74, 0.72, 0.66), max(frame * (1.0 - tower), ledge * step(0.1, top)) * 0.8);
    pane *= 1.0 - stripes(wall.x, 0.025) * 0.8;
    float curtain = mix(cell, 0.5, far);
    glass += sky(reflect(normalize(at), facing) * vec3(1, -1, 1)) * (0.06 + 0.22 * curtain * curtain);
#else
    glass += vec3(0.04, 0.06, 0.09);
#endif
    float grounded = top > 0.0 ? 0.72 + 0.28 * smoothstep(0.0, 7.0, wall.y) : 1.0;
    surface = mix(surface, mix(vec3(0.1, 0.05, 0.03), vec3(0.02, 0.05, 0.05), fract(seed * 23.0)), door);
    float exposed = step(0.1, top) / (1.0 + wall.y * wall.y / 45.0);
    vec3 color = mix(surface, glass, pane) * lighting(at, facing, sunlit(at, facing), exposed) * grounded;
#if NIGHT
    float share = lit_windows * (0.4 + 1.2 * fract(seed * 31.0) + 0.9 * shop);
    vec3 room = mix(vec3(0.8, 0.5, 0.2), vec3(0.62, 0.62, 0.52), step(0.75 - 0.4 * tower, fract(cell * 37.0)));
    color += mix(room * step(cell, share) * (0.3 + 0.7 * fract(cell * 71.0)), vec3(0.4, 0.28, 0.14) * share, far) * pane * lamps;
#endif
    fragment = scenery(color, at);
}
#endif
