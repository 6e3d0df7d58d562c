// What lies on the ground. uv is metres (right of the middle, along). extra is (lane, half width, style, lines).

varying vec3 at;
varying vec3 albedo;
varying vec2 spot;
flat varying vec3 state;
flat varying vec3 form;

#ifdef VERTEX
void main() {
    at = placed(position);
    albedo = linear(color.rgb);
    spot = uv;
    form = extra.yzw;
    state = extra.x < 0.0 ? vec3(0.0) : lane_state(extra.x).rgb;
    gl_Position = project(at, color.a * 255.0);
}
#else
const vec3 PAINT = vec3(0.72, 0.72, 0.68);

// `inward` is metres from the lane's edge. A line between two lanes is drawn half by each.
float line(int kind, float inward, float blur, float dash) {
    if (kind == LINE_DASHED) return band(inward, 0.07, blur) * dash;
    if (kind == LINE_CENTRE) return band(inward, 0.08, blur);
    return kind == LINE_KERB ? band(inward - 0.25, 0.05, blur) * 0.55 : 0.0;
}

void main() {
    float half_width = form.x, blur = fwidth(spot.x) + 1e-4;
    int style = int(form.y), lines = int(form.z);
    vec2 world = at.xz + eye.xz;
    float dash = stripes(spot.y / 8.0, 0.4), sleepers = stripes(spot.y / 0.7, 0.38);
    float zebra = stripes(spot.x, 0.5);
    float chevron = stripes((spot.y + abs(spot.x) * 1.3 - time * 7.0) / 18.0, 0.1);
    float patches = noise(world, 8.0).r;
    vec3 color = albedo * (0.86 + 0.2 * patches + 0.08 * noise(world, 0.125).g);
    if (style == STYLE_LANE) {
        float tyres = 1.0 - smoothstep(0.0, 0.6, abs(abs(spot.x) - 0.8));
        float paint = line(lines / 4, half_width + spot.x, blur, dash) + line(lines % 4, half_width - spot.x, blur, dash);
        color = mix(color * (1.0 - 0.07 * tyres), PAINT, paint);
    } else if (style == STYLE_BALLAST) {
        color = mix(color, vec3(0.075, 0.055, 0.04), sleepers * band(spot.x, 1.25, blur));
    } else if (style == STYLE_ZEBRA) {
        color = mix(color, PAINT, zebra);
    }
    float rails = band(abs(spot.x) - GAUGE / 2.0, RAIL_WIDTH / 2.0, blur);
    if (style == STYLE_BALLAST || style == STYLE_TRACK) color = mix(color, vec3(0.055), rails);
    float traffic = float(style == STYLE_LANE || style == STYLE_JUNCTION || style == STYLE_ZEBRA);
    vec3 flow = heat_color(state.r) * mix(0.3, 1.0, state.g);
    if (style == STYLE_LANE) flow += vec3(0.10, 0.17, 0.3) * chevron * (1.0 - 0.8 * state.g);
    color *= lighting(at, vec3(0, 1, 0), sunlit(at, vec3(0, 1, 0)), 1.25) * (1.0 - 0.35 * rain);
#if FINE
    float glancing = 1.0 - abs(normalize(at).y);
    glancing *= glancing * glancing;
    color = mix(color, horizon, rain * glancing * glancing * (0.12 + 0.3 * patches));
#endif
    color = mix(dimmed(color), flow, thermal * traffic);
#if EFFECTS
    color = mix(color, SELECTED, state.b * mix(0.4, 0.15, thermal));
#endif
    fragment = hazed(edged(receded(color, state.b), outside(at)), clearness(at));
}
#endif
