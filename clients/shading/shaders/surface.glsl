// What lies on the ground. uv is metres (right of the middle, along). extra is (lane, half width, style, lines).
// Every style is a line on each side and one run of stripes, so that a pixel costs the same little in all.

varying vec3 at;
varying vec3 spot;         // uv, and the place in its stripes
flat varying vec3 albedo;
flat varying vec4 left;    // a line's place from the middle, its half width, its strength, and 1 if it is dashed
flat varying vec4 right;
flat varying vec4 pattern; // the stripes' share, how far from the middle they fill, the line's shade, and theirs
flat varying vec4 state;   // of its lane, and its style

#ifdef VERTEX
const float PAINT = 0.71, STEEL = 0.055, TIMBER = 0.06;

// A line between two lanes is drawn half by each.
vec4 line(int kind, float edge) {
    if (kind == LINE_KERB) return vec4(edge - 0.25, 0.05, 0.55, 0.0);
    return vec4(edge, 0.075, kind == LINE_DASHED || kind == LINE_CENTRE, kind == LINE_DASHED);
}

void main() {
    int style = int(extra.z), lines = style == STYLE_LANE ? int(extra.w) : 0;
    at = placed(position);
    albedo = linear(color.rgb);
    spot = vec3(uv, uv.y / 8.0);
    left = line(lines / 4, extra.y);
    right = line(lines % 4, extra.y);
    pattern = vec4(0.4, -1.0, PAINT, PAINT);
    if (style == STYLE_BALLAST || style == STYLE_TRACK) {
        left = right = vec4(GAUGE / 2.0, RAIL_WIDTH / 2.0, 1.0, 0.0);
        pattern = vec4(0.38, style == STYLE_BALLAST ? 1.25 : -1.0, STEEL, TIMBER);
        spot.z = uv.y / 0.7;
    } else if (style == STYLE_ZEBRA) {
        pattern.xy = vec2(0.5, 1e3);
        spot.z = uv.x;
    }
    state = vec4(extra.x < 0.0 ? vec3(0.0) : lane_state(extra.x).rgb, style);
    gl_Position = project(at, color.a * 255.0);
}
#else
void main() {
    int style = int(state.w);
    vec2 world = at.xz + eye.xz;
    vec4 line = spot.x < 0.0 ? left : right;
    float aside = abs(spot.x), striped = stripes(spot.z, pattern.x), patches = noise(world, 8.0).r;
    vec3 color = albedo * (0.86 + 0.2 * patches + 0.08 * noise(world, 0.125).g);
#if FINE
    if (style == STYLE_LANE) color *= 0.93 + 0.07 * smoothstep(0.0, 0.6, abs(aside - 0.8));  // tyres' tracks
#endif
    color = mix(color, vec3(pattern.w), striped * step(aside, pattern.y));
    color = mix(color, vec3(pattern.z), band(aside - line.x, line.y, fwidth(spot.x) + 1e-4) * line.z * mix(1.0, striped, line.w));
    color *= 1.0 - 0.35 * rain;
#if !FINE
    color *= level_light + lamplight(at, vec3(0, 1, 0), cover_at(at), 1.25);
#else
    color *= lighting(at, vec3(0, 1, 0), sunlit(at, vec3(0, 1, 0)), 1.25);
    float glancing = 1.0 - abs(normalize(at).y);
    glancing *= glancing * glancing;
    color = mix(color, horizon, rain * glancing * glancing * (0.12 + 0.3 * patches));
#endif
#if EFFECTS
    float chevron = stripes((spot.y + aside * 1.3 - time * 7.0) / 18.0, 0.1);
    float traffic = float(style == STYLE_LANE || style == STYLE_JUNCTION || style == STYLE_ZEBRA);
    vec3 flow = heat_color(state.r) * mix(0.3, 1.0, state.g);
    if (style == STYLE_LANE) flow += vec3(0.10, 0.17, 0.3) * chevron * (1.0 - 0.8 * state.g);
    color = mix(dimmed(color), flow, thermal * traffic);
    color = receded(mix(color, SELECTED, state.b * mix(0.4, 0.15, thermal)), state.b);
#endif
    fragment = hazed(edged(color, outside(at)), clearness(at));
}
#endif
