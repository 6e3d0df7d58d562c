// One instance an agent. uv is (finish, motion). extra is a moving part's pivot, and a wheel's radius or a limb's swing.

varying vec3 at;
varying vec3 facing;
varying vec3 albedo;
varying vec3 glow;       // without FINE, the finished colour
flat varying vec3 look;  // gloss, opacity, selected

vec3 shaded(vec3 outward, float sun) {
    vec3 mirrored = reflect(normalize(at), outward);
    float glancing = max(1.0 - abs(dot(mirrored, outward)), 0.0);
    vec3 sheen = sky(mirrored) * smoothstep(-0.4, 0.1, mirrored.y) * (0.1 + 0.4 * glancing * glancing * glancing);
#if FINE
    sheen += sunlight * pow(max(dot(mirrored, to_sun), 0.0), 40.0) * sun * 0.6;
#endif
    return albedo * lighting(at, outward, sun, 1.0) + sheen * look.x + glow;
}

#ifdef VERTEX
layout(location = 5) in vec4 place;   // x, y, z, heading
layout(location = 6) in vec4 motion;  // pitch, speed, curvature, metres travelled
layout(location = 7) in vec4 paint;   // blue, green, red, a seed
layout(location = 8) in vec4 status;  // opacity, show flags, selected, its Lamps

const float STRIDE = 1.5;
const float FULL_LOCK = 0.68;  // the tangent of the front wheels' angle
const float FREE_FLOW = 9.0;  // m/s at which a car is coolest
const float SMALLEST_POINTS = 11.0;

// placement is the type's (length, wheelbase, height above which its gear is up, may grow).
vec3 animated(vec3 v, int part) {
    float swing = extra.w * min(abs(motion.y), 1.0) * sin(motion.w * 6.2832 / STRIDE);
    float angle = part == MOTION_WHEEL || part == MOTION_STEERED ? motion.w / extra.w : part == MOTION_LIMB ? swing
        : time * (part == MOTION_ROTOR_X ? 41.0 : part == MOTION_ROTOR_Y ? 23.0 : part == MOTION_ROTOR_Z ? 37.0 : 0.0);
    if (part == MOTION_ROTOR_Y) v.zx = turned(v.zx, angle);
    else if (part == MOTION_ROTOR_Z) v.xy = turned(v.xy, angle);
    else v.yz = turned(v.yz, angle);
    vec2 lock = normalize(vec2(1.0, part == MOTION_STEERED ? clamp(placement.y * motion.z, -FULL_LOCK, FULL_LOCK) : 0.0));
    v.zx = v.zx * lock.x + vec2(-v.x, v.z) * lock.y;
    return v;
}

void main() {
    int finish = int(uv.x), part = int(uv.y), show = int(status.y * 255.0 + 0.5);
    int own_lamps = int(status.w * 255.0 + 0.5);
    float traffic = placement.w * float(own_lamps != LAMPS_NONE);
    vec3 local = animated(position - extra.xyz, part) + extra.xyz;
    if (part == MOTION_GEAR && place.y + eye.y > placement.z) local = extra.xyz;
    // On the thermal map a far car grows, so that it stays easy to pick out.
    float grown = clamp(SMALLEST_POINTS * screen_point * length(place.xyz) / placement.x, 1.0, 2.2);
    at = place.xyz + posed(local * mix(1.0, grown, thermal * traffic), motion.x, place.w);
    facing = posed(animated(normal.xyz, part), motion.x, place.w);

    bool blink = fract(time * 1.5 + paint.a) < 0.5;
    bool lit = finish == FINISH_BRAKE && (show & SHOW_BRAKING) != 0
        || blink && (finish == FINISH_LEFT && (show & SHOW_LEFT) != 0 || finish == FINISH_RIGHT && (show & SHOW_RIGHT) != 0);
    albedo = linear(color.rgb);
    float burning = finish == FINISH_LAMP ? float(own_lamps == LAMPS_ALL) * (0.5 + headlights) : finish == FINISH_BRAKE ? headlights * 0.45 : 0.0;
    glow = finish == FINISH_SALOON ? vec3(0.34, 0.3, 0.2) * lamps : albedo * burning;
    glow = lit ? albedo * 1.6 + 0.02 : glow * float(own_lamps != LAMPS_NONE);
    if (finish == FINISH_PAINT) albedo *= linear(paint.bgr);
    if (finish == FINISH_BRAKE || finish == FINISH_LEFT || finish == FINISH_RIGHT) albedo *= 0.18;
    if (finish == FINISH_SKIN) albedo *= mix(vec3(1.0), vec3(0.2, 0.15, 0.12), paint.a);
    if (finish == FINISH_CLOTH) albedo *= 0.25 + 1.5 * fract(paint.a * vec3(7.0, 7.3, 7.9));

    // There it is also a bright body with a white nose and dark sides.
    vec3 warm = mix(heat_color(1.0 - abs(motion.y) / FREE_FLOW), vec3(1.0), position.z > placement.x * 0.22 ? 0.9 : 0.3);
    warm *= normal.y > 0.3 && position.y > 0.1 ? 1.0 : 0.04;
    glow = mix(glow, traffic < placement.w ? vec3(0.012, 0.015, 0.022) : warm * mix(0.25, 1.0, traffic), thermal);
    albedo *= 1.0 - thermal;
    look = vec3((finish == FINISH_GLASS || finish == FINISH_SALOON ? 1.0 : finish == FINISH_PAINT ? 0.35 : 0.0) * (1.0 - thermal), status.x, status.z);
#if !FINE
    glow = hazed(receded(shaded(facing, 1.0), look.z), clearness(place.xyz)).rgb;
#endif
    gl_Position = project(at, 0.0);
}
#else
// Fading drops pixels in an even pattern, which needs no sorting.
void fade() {
    if (fract(52.9829 * fract(dot(gl_FragCoord.xy, vec2(0.06711, 0.005837)))) >= look.y) discard;
}

#if DEPTH
void main() { fade(); fragment = vec4(0.0); }
#elif FINE
void main() {
    vec3 outward = normalize(facing);
    float sun = sunlit(at, outward);
    fade();
    fragment = hazed(receded(shaded(outward, sun), look.z), clearness(at));
}
#else
void main() { fade(); fragment = vec4(glow, 1.0); }
#endif
#endif
