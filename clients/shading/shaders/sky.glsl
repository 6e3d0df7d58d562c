// One triangle behind everything.

varying vec3 ray;

#ifdef VERTEX
void main() {
    gl_Position = vec4(position.xy, 1.0, 1.0);
    ray = (to_ray * vec4(position.xy, 1.0, 0.0)).xyz;
}
#else
void main() {
    vec3 toward = normalize(ray);
    vec3 color = sky(toward);
#if FINE
    vec2 roof = toward.xz / (max(toward.y, 0.0) + 0.12) + time * 0.004;
    float cloud = noise(roof, 0.8).r * 0.55 + noise(roof, 0.31).g * 0.27 + noise(roof, 0.12).b * 0.12 + noise(roof, 0.05).a * 0.06;
    color = mix(color, vec3(0.93), smoothstep(0.52, 0.74, cloud) * smoothstep(0.0, 0.15, toward.y) * 0.85);
#endif
    float sunward = max(dot(toward, SUN), 0.0);
    color += SUNLIGHT * (pow(sunward, 24.0) * 0.25 + smoothstep(0.9992, 0.9996, sunward));
    fragment = vec4(sqrt(receded(mix(color, NIGHT, thermal), 0.0)), 1.0);
}
#endif
