// Wraps WebGL's programs, vertex buffers, textures and render targets.

/** @import { Shading, Tier } from "./shading.js" */

/** @typedef {WebGL2RenderingContext} GL */
/** Each attribute's count of components and their type. @typedef {number[][]} Layout */

export const [BYTE, UNSIGNED_BYTE, FLOAT] = [5120, 5121, 5126];
const PRECISION = ["float", "int", "sampler2D", "sampler2DShadow"]
  .map((kind) => `precision highp ${kind};\n`)
  .join("");

/** Compiles each shader program when it is first used, and keeps it. */
export class Programs {
  #gl;
  #shading;
  /** @type {Map<string, {program: WebGLProgram, placement: WebGLUniformLocation | null}>} */
  #compiled = new Map();
  /** @type {WebGLUniformLocation | null} */
  #placement = null;
  isNight = false; // which has lamps in the place of shadows
  hasEffects = false; // the thermal map or the spotlight

  /** @param {GL} gl @param {Shading} shading */
  constructor(gl, shading) {
    this.#gl = gl;
    this.#shading = shading;
  }

  /** Makes a program current. With `depth`, it is a variant that writes no colour. @param {string} name @param {Tier} tier */
  use(name, tier, depth = false) {
    const hasEffects = this.hasEffects || tier.fine; // on a GPU, a click should not wait for a compile
    const key = `${name} ${tier.fine} ${tier.shadow_side} ${depth} ${this.isNight} ${hasEffects}`;
    const found =
      this.#compiled.get(key) ??
      this.#compile(name, {
        FINE: +tier.fine,
        SHADOWS: this.isNight ? 0 : tier.shadow_side,
        DEPTH: +depth,
        NIGHT: +this.isNight,
        EFFECTS: +hasEffects,
      });
    this.#compiled.set(key, found);
    this.#gl.useProgram(found.program);
    this.#placement = found.placement;
  }

  /** Sets the current program's `placement`. @param {number} x @param {number} y @param {number} z */
  place(x, y, z, w = 0) {
    this.#gl.uniform4f(this.#placement, x, y, z, w);
  }

  /** @param {string} name @param {Record<string, number>} options */
  #compile(name, options) {
    const [gl, { shaders, constants, tuning }] = [this.#gl, this.#shading];
    const defines = Object.entries({ ...constants, ...options }).map(
      ([key, value]) => `#define ${key} ${value}\n`,
    );
    const program = gl.createProgram();
    const stages = [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER].flatMap((kind) => {
      const shader = gl.createShader(kind);
      if (!shader) return []; // the context is lost
      const stage =
        kind === gl.VERTEX_SHADER ? "#define VERTEX\n#define varying out\n" : "#define varying in\n";
      gl.shaderSource(
        shader,
        `#version 300 es\n${PRECISION}${defines.join("")}${stage}${shaders.common}${shaders[name]}`,
      );
      gl.compileShader(shader);
      gl.attachShader(program, shader);
      return [shader];
    });
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS) && !gl.isContextLost()) {
      const logs = [...stages.map((each) => gl.getShaderInfoLog(each)), gl.getProgramInfoLog(program)];
      throw new Error(`${name}.glsl does not compile: ${logs.join("")}`);
    }
    gl.useProgram(program);
    for (const [sampler, unit] of Object.entries(tuning.UNITS))
      gl.uniform1i(gl.getUniformLocation(program, sampler), unit);
    return { program, placement: gl.getUniformLocation(program, "placement") };
  }
}

/** Triangles on the GPU. Their attributes are those of a vertex in order, then those of an instance. */
export class Mesh {
  #gl;
  #array;
  /** @type {WebGLBuffer[]} */
  #buffers = [];
  #locations = 0;
  #stride;
  #count = 0;
  copies = 0;

  /** @param {GL} gl @param {{layout: Layout, data: ArrayBufferView}} vertices @param {Layout} [instance] */
  constructor(gl, { layout, data }, instance) {
    this.#gl = gl;
    gl.bindVertexArray((this.#array = gl.createVertexArray()));
    this.#stride = this.#attach(layout, 0);
    if (instance) this.#attach(instance, 1);
    this.fill(data);
  }

  /** @param {ArrayBufferView} data */
  fill(data) {
    this.#upload(0, data, this.#gl.STATIC_DRAW);
    this.#count = data.byteLength / this.#stride;
  }

  /** @param {ArrayBufferView} data @param {number} copies */
  fillCopies(data, copies) {
    if ((this.copies = copies)) this.#upload(1, data, this.#gl.STREAM_DRAW);
  }

  draw(share = 1) {
    this.#gl.bindVertexArray(this.#array);
    this.#gl.drawArrays(this.#gl.TRIANGLES, 0, Math.floor(this.#count * share));
  }

  drawCopies() {
    if (!this.copies) return;
    this.#gl.bindVertexArray(this.#array);
    this.#gl.drawArraysInstanced(this.#gl.TRIANGLES, 0, this.#count, this.copies);
  }

  delete() {
    this.#gl.deleteVertexArray(this.#array);
    for (const buffer of this.#buffers) this.#gl.deleteBuffer(buffer);
  }

  /** @param {number} buffer @param {ArrayBufferView} data @param {number} usage */
  #upload(buffer, data, usage) {
    this.#gl.bindBuffer(this.#gl.ARRAY_BUFFER, this.#buffers[buffer]);
    this.#gl.bufferData(this.#gl.ARRAY_BUFFER, data, usage);
  }

  /** Adds a buffer, and returns the size of its records. @param {Layout} layout @param {number} divisor */
  #attach(layout, divisor) {
    const [gl, buffer] = [this.#gl, this.#gl.createBuffer()];
    const sizes = layout.map(([count, type]) => count * (type === FLOAT ? 4 : 1));
    const stride = sizes.reduce((a, b) => a + b);
    this.#buffers.push(buffer);
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    let offset = 0;
    layout.forEach(([count, type], index) => {
      gl.enableVertexAttribArray(this.#locations);
      gl.vertexAttribPointer(this.#locations, count, type, type !== FLOAT, stride, offset);
      gl.vertexAttribDivisor(this.#locations++, divisor);
      offset += sizes[index];
    });
    return stride;
  }
}

/** A square or oblong texture, which stays bound to its sampler's unit. */
export class Texture {
  #gl;
  #unit;

  /** @param {GL} gl @param {number} unit @param {number} wrap */
  constructor(gl, unit, wrap = gl.CLAMP_TO_EDGE) {
    this.#gl = gl;
    this.#unit = unit;
    this.id = gl.createTexture();
    this.fill(1, 1);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_S, wrap);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_T, wrap);
  }

  /** @param {number} width @param {number} height @param {Uint8Array | null} pixels */
  fill(width, height, pixels = null) {
    const gl = this.#bind();
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA8, width, height, 0, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
  }

  /** @param {number} side */
  makeDepth(side) {
    const gl = this.#bind();
    gl.texImage2D(
      gl.TEXTURE_2D,
      0,
      gl.DEPTH_COMPONENT24,
      side,
      side,
      0,
      gl.DEPTH_COMPONENT,
      gl.UNSIGNED_INT,
      null,
    );
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_COMPARE_MODE, gl.COMPARE_REF_TO_TEXTURE);
  }

  makeMipmaps() {
    const gl = this.#bind();
    gl.generateMipmap(gl.TEXTURE_2D);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR_MIPMAP_LINEAR);
  }

  #bind() {
    this.#gl.activeTexture(this.#gl.TEXTURE0 + this.#unit);
    this.#gl.bindTexture(this.#gl.TEXTURE_2D, this.id);
    return this.#gl;
  }
}

/** A framebuffer that draws into a texture, or into storage of its own. */
export class Target {
  #gl;
  /** @type {WebGLRenderbuffer[]} */
  #storage = [];
  size = [0, 0];

  /** @param {GL} gl */
  constructor(gl) {
    this.#gl = gl;
    this.id = gl.createFramebuffer();
  }

  bind() {
    this.#gl.bindFramebuffer(this.#gl.FRAMEBUFFER, this.id);
    this.#gl.viewport(0, 0, this.size[0], this.size[1]);
  }

  /** @param {Texture} texture @param {number} side @param {number} attachment */
  into(texture, side, attachment) {
    this.size = [side, side];
    this.bind();
    this.#gl.framebufferTexture2D(this.#gl.FRAMEBUFFER, attachment, this.#gl.TEXTURE_2D, texture.id, 0);
  }

  /** Gives it colour and, with samples, depth. @param {number[]} size @param {number} samples */
  allocate(size, samples) {
    const gl = this.#gl;
    this.size = size;
    this.bind();
    const kinds = [
      [gl.COLOR_ATTACHMENT0, gl.RGBA8],
      [gl.DEPTH_ATTACHMENT, gl.DEPTH_COMPONENT24],
    ];
    kinds.slice(0, samples ? 2 : 1).forEach(([attachment, kind], index) => {
      gl.bindRenderbuffer(gl.RENDERBUFFER, (this.#storage[index] ??= gl.createRenderbuffer()));
      gl.renderbufferStorageMultisample(gl.RENDERBUFFER, samples, kind, size[0], size[1]);
      gl.framebufferRenderbuffer(gl.FRAMEBUFFER, attachment, gl.RENDERBUFFER, this.#storage[index]);
    });
  }

  /** @param {WebGLFramebuffer | null} framebuffer */
  copyTo(framebuffer) {
    const [gl, [width, height]] = [this.#gl, this.size];
    gl.bindFramebuffer(gl.READ_FRAMEBUFFER, this.id);
    gl.bindFramebuffer(gl.DRAW_FRAMEBUFFER, framebuffer);
    gl.blitFramebuffer(0, 0, width, height, 0, 0, width, height, gl.COLOR_BUFFER_BIT, gl.NEAREST);
  }
}
