// A building's walls. uv is (windows along the wall, metres above the street). extra is (seed, wall height, has shops,
// metres from the door). color.a is the height of the door's sill, in steps of SILL_STEP from LOWEST_SILL.

varying vec3 at;
varying vec4 wall;  // uv, then metres from the middle of the door
varying vec4 air;   // without FINE: the colour that the air adds, and the share of the wall's that it leaves
flat varying vec3 facing;
flat varying vec3 albedo;
flat varying vec4 house;    // seed, wall height, has shops, is a tower
flat varying vec4 windows;  // their share of a bay and of a storey, how many storeys have them, and the share that is lit
flat varying vec3 light;    // by day, with no shadow

const vec2 SHOP_WINDOW = vec2(0.84, 0.66);

#ifdef VERTEX
void main() {
    float seed = extra.x, top = extra.y, tower = step(TOWER, top);
    at = placed(flattened(position));
    facing = normal.xyz;
    albedo = linear(color.rgb);
    wall = vec4(uv, extra.w, uv.y - color.a * 255.0 * SILL_STEP - LOWEST_SILL - DOOR_HALF.y);
    house = vec4(extra.xyz, tower);
    windows.xy = mix(vec2(0.34 + 0.2 * fract(seed * 7.0), 0.48), SHOP_WINDOW, tower);
    windows.zw = vec2(floor(top / STOREY + 0.1), lit_windows * (0.4 + 1.2 * fract(seed * 31.0)));
    air = vec4(linear(scenery(vec3(0.0), at).rgb), clearness(at) * (1.0 - outside(at)));
    light = daylight(facing, 1.0);
    gl_Position = project(at, 0.0);
    gl_Position.z += seed * 2e-6 * gl_Position.w;  // of two walls in one plane, the same always shows
}
#else
const vec3 DOOR = vec3(0.1, 0.055, 0.03), TRIM = vec3(0.74, 0.72, 0.66);

void main() {
    float top = house.y, tower = house.w;
    vec2 grid = vec2(wall.x, wall.y * (1.0 / STOREY)), whole = floor(grid), inner = grid - whole - 0.5;
    float shop = grid.y < 1.0 ? house.z : 0.0;
    vec2 size = shop > 0.0 ? SHOP_WINDOW : windows.xy;
    // A door takes the place of the windows that it would touch, but for a shop's.
    bool is_by_door = all(lessThan(abs(wall.zw - inner * vec2(BAY, STOREY)), DOOR_HALF + size * vec2(BAY, STOREY) * 0.5));
    bool is_door = all(lessThan(abs(wall.zw), DOOR_HALF));
    float walled = float(grid.y > 0.0 && grid.y < windows.z && grid.x > 0.001 && (shop > 0.0 ? !is_door : !is_by_door));
    float far = clamp(fwidth(wall.x) * 1.7 - 0.5, 0.0, 1.0), cell = hash(whole + house.x * 90.0);
    float exposed = 45.0 / (45.0 + wall.y * wall.y);
    vec3 surface = albedo, glass = vec3(0.035, 0.055, 0.08) + tower * vec3(0.03, 0.08, 0.13);
#if FINE
    float blur = fwidth(wall.y) + 1e-4, aside = fwidth(wall.z) + 1e-4;
    float doorway = band(wall.z, DOOR_HALF.x + DOOR_FRAME, aside) * band(wall.w, DOOR_HALF.y + DOOR_FRAME, blur);
    float frame = stripes(grid.x, size.x + 0.07) * stripes(grid.y, size.y + 0.08) * walled;
    float ledge = max(band(wall.y - top + 0.2, 0.25, blur), band(wall.y - STOREY, 0.1, blur) * house.z);
    float pane = stripes(grid.x, size.x) * stripes(grid.y, size.y) * walled * (1.0 - stripes(grid.x, 0.025) * 0.8) * (1.0 - doorway);
    surface = mix(surface * (1.0 - 0.3 * shop), TRIM, max(max(frame * (1.0 - tower), doorway), ledge) * 0.8);
    surface = mix(surface, DOOR, band(wall.z, DOOR_HALF.x, aside) * band(wall.w, DOOR_HALF.y, blur));
    pane += band(wall.z, DOOR_HALF.x - 0.2, aside) * band(wall.w - 0.45, 0.45, blur);  // the door's own
    float curtain = mix(cell, 0.5, far);
    glass += sky(reflect(normalize(at), facing) * vec3(1, -1, 1)) * (0.06 + 0.22 * curtain * curtain);
    vec3 falling = lighting(at, facing, sunlit(at, facing), exposed);
#else
    float pane = mix(float(all(lessThan(abs(inner), size * 0.5))), size.x * size.y, far) * walled;
    surface = is_door ? DOOR : surface;
    glass += vec3(0.04, 0.06, 0.09);
    vec3 falling = light + LAMPLIGHT * 0.14 * (exposed * lamps * float(NIGHT));
#endif
    vec3 color = mix(surface, glass, pane) * falling * (1.0 - 0.28 * exposed);
#if NIGHT
    float share = windows.w * (1.0 + shop), dice = fract(cell * 71.0);
    vec3 room = fract(dice * 13.0) < 0.75 - 0.4 * tower ? vec3(0.8, 0.5, 0.2) : vec3(0.62, 0.62, 0.52);
    color += room * (mix(cell < share ? 0.3 + 0.7 * dice : 0.0, 0.55 * share, far) * pane * lamps);
#endif
#if FINE || EFFECTS
    fragment = scenery(color, at);
#else
    fragment = vec4(sqrt(color * air.a + air.rgb), 1.0);
#endif
}
#endif
