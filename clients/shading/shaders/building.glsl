// uv is (windows along the wall, metres above the street). extra is (seed, wall height, has shops, windows to a door);
// all 0 on a roof.

varying vec3 at;
varying vec2 wall;
varying vec2 air;
flat varying vec3 facing;
flat varying vec3 albedo;
flat varying vec4 house;
flat varying vec3 light;  // by day, with no shadow

#ifdef VERTEX
void main() {
    at = placed(position - vec3(0.0, max(uv.y, 0.0) * thermal * 0.9, 0.0));  // no street hides on the thermal map
    facing = normal.xyz;
    albedo = linear(color.rgb);
    wall = uv;
    house = extra;
    air = vec2(clearness(at), outside(at));
    light = daylight(facing, 1.0);
    gl_Position = project(at, 0.0);
    gl_Position.z += extra.x * 2e-6 * gl_Position.w;  // of two walls in one plane, the same always shows
}
#else
const float STOREY = 3.2;
const vec3 DOOR = vec3(0.07, 0.04, 0.025);

void main() {
    float seed = house.x, top = house.y, storey = wall.y / STOREY;
    float tower = step(TOWER, top), shop = step(storey, 1.0) * house.z, has_doors = step(0.1, house.w);
    float wide = mix(0.34 + 0.2 * fract(seed * 7.0), 0.84, max(tower, shop));
    float tall = mix(0.48, 0.66, max(tower, shop));
    float from_door = (fract(wall.x / max(house.w, 0.01)) - 0.5) * house.w * BAY;
    float door = step(abs(from_door), 0.65) * step(abs(wall.y - 1.15), 1.15) * has_doors;
    float walled = step(0.0, wall.y) * step(floor(storey) + 1.0, top / STOREY + 0.1) * step(0.001, wall.x);
    // A door takes the place of the windows that it would touch.
    walled *= 1.0 - has_doors * step(storey, 1.0 - shop) * step(abs(from_door + (0.5 - fract(wall.x)) * BAY), 0.7 + wide * BAY * 0.5);
    float pane = stripes(wall.x, wide) * stripes(storey, tall) * walled * (1.0 - door);
    float cell = hash(floor(vec2(wall.x, storey)) + seed * 90.0), far = clamp(fwidth(wall.x) * 1.7 - 0.5, 0.0, 1.0);
    float exposed = step(0.1, top) / (1.0 + wall.y * wall.y / 45.0);
    vec3 surface = albedo;
    vec3 glass = vec3(0.035, 0.055, 0.08) + tower * vec3(0.03, 0.08, 0.13);
#if FINE
    float blur = fwidth(wall.y) + 1e-4;
    float frame = stripes(wall.x, wide + 0.07) * stripes(storey, tall + 0.08) * walled;
    float ledge = max(band(wall.y - top + 0.2, 0.25, blur), band(wall.y - STOREY, 0.1, blur) * house.z);
    surface *= 1.0 - 0.3 * shop;
    surface = mix(surface, vec3(0.74, 0.72, 0.66), max(frame * (1.0 - tower), ledge * step(0.1, top)) * 0.8);
    pane *= 1.0 - stripes(wall.x, 0.025) * 0.8;
    door *= 1.0 - smoothstep(0.3, 0.8, blur);
    float curtain = mix(cell, 0.5, far);
    glass += sky(reflect(normalize(at), facing) * vec3(1, -1, 1)) * (0.06 + 0.22 * curtain * curtain);
    vec3 falling = lighting(at, facing, sunlit(at, facing), exposed);
#else
    glass += vec3(0.04, 0.06, 0.09);
    vec3 falling = light + LAMPLIGHT * 0.14 * exposed * lamps * float(NIGHT);
#endif
    float grounded = top > 0.0 ? 0.72 + 0.28 * clamp(wall.y / 6.0, 0.0, 1.0) : 1.0;
    vec3 color = mix(mix(surface, DOOR, door), glass, pane) * falling * grounded;
#if NIGHT
    float share = lit_windows * (0.4 + 1.2 * fract(seed * 31.0) + 0.9 * shop);
    vec3 room = fract(cell * 37.0) < 0.75 - 0.4 * tower ? vec3(0.8, 0.5, 0.2) : vec3(0.62, 0.62, 0.52);
    color += room * mix(step(cell, share) * (0.3 + 0.7 * fract(cell * 71.0)), 0.55 * share, far) * pane * lamps;
#endif
    fragment = scenery(color, at, air);
}
#endif
