// One triangle behind everything.

varying vec3 ray;

#ifdef VERTEX
void main() {
    relay();
    gl_Position = vec4(position.xy, 1.0, 1.0);
    ray = (to_ray * vec4(position.xy, 1.0, 0.0)).xyz;
}
#else
void main() {
    vec3 toward = normalize(ray);
    vec3 color = sky(toward);
#if NIGHT
    vec2 chart = toward.xz / (1.0 + abs(toward.y)) * 110.0;
    float star = smoothstep(0.985, 1.0, hash(floor(chart))) * (1.0 - smoothstep(0.04, 0.2, length(fract(chart) - 0.5)));
    color += (star * 0.6 * smoothstep(0.05, 0.4, toward.y) + smoothstep(0.9996, 0.9997, dot(toward, to_sun)) * 0.8) * stars;
#endif
#if FINE
    vec2 roof = toward.xz / (max(toward.y, 0.0) + 0.12) + time * 0.004;
    float cloud = noise(roof, 0.8).r * 0.55 + noise(roof, 0.31).g * 0.27 + noise(roof, 0.12).b * 0.12 + noise(roof, 0.05).a * 0.06;
    color = mix(color, mix(horizon * 0.5 + sunlight * vec3(0.61, 0.62, 0.71), horizon * 0.5, overcast), smoothstep(0.52 - 0.2 * overcast, 0.74, cloud) * smoothstep(0.0, 0.15, toward.y) * 0.85);
#endif
    float sunward = dot(toward, to_sun), halo = max(sunward * 6.0 - 5.0, 0.0);
    halo *= halo;
    color += sunlight * (1.0 - overcast) * (halo * halo * 0.25 + smoothstep(0.9992, 0.9996, sunward));
    color = mix(color, horizon, smoothstep(0.0, 0.6, fog));
    fragment = vec4(sqrt(receded(mix(color, DARK, thermal), 0.0)), 1.0);
}
#endif
