// All the WebGL: textured rectangles, drawn back to front.

const VERTEX = `#version 300 es
uniform mat4 projection, view, model;
out vec2 uv;
void main() {
  uv = vec2(gl_VertexID & 1, gl_VertexID >> 1);
  gl_Position = projection * view * model * vec4(uv.x - 0.5, 0.5 - uv.y, 0, 1);
}`;
const FRAGMENT = `#version 300 es
precision mediump float;
uniform sampler2D image;
uniform float brightness;
in vec2 uv;
out vec4 colour;
void main() {
  colour = texture(image, uv) * vec4(vec3(brightness), 1);
}`;

export class Renderer {
  #gl = document.createElement("canvas").getContext("webgl2", { xrCompatible: true, antialias: false, depth: false });
  #layer;
  #uniforms;

  constructor(session, background) {
    const gl = this.#gl;
    if (!gl) throw new Error("this browser has no WebGL 2.");
    // An operator who can see nothing must not go on driving.
    gl.canvas.addEventListener("webglcontextlost", () => session.end().catch(() => "it had ended already"));
    this.#layer = new XRWebGLLayer(session, gl, { depth: false });
    session.updateRenderState({ baseLayer: this.#layer });
    const program = gl.createProgram();
    for (const [type, source] of [[gl.VERTEX_SHADER, VERTEX], [gl.FRAGMENT_SHADER, FRAGMENT]]) {
      const shader = gl.createShader(type);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(program));
    gl.useProgram(program);
    const names = ["projection", "view", "model", "brightness"];
    this.#uniforms = Object.fromEntries(names.map((name) => [name, gl.getUniformLocation(program, name)]));
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
    gl.pixelStorei(gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL, true);
    gl.clearColor(...background);
  }

  /** Copy a canvas or a picture into a texture, a new one unless given. */
  upload(image, texture = this.#gl.createTexture()) {
    const gl = this.#gl;
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, image);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
    for (const wrap of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) gl.texParameteri(gl.TEXTURE_2D, wrap, gl.CLAMP_TO_EDGE);
    return texture;
  }

  /** Each rectangle's `matrix` is a DOMMatrix that places a unit square facing +z. */
  draw(viewer, rectangles) {
    const [gl, uniforms] = [this.#gl, this.#uniforms];
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.#layer.framebuffer);
    gl.clear(gl.COLOR_BUFFER_BIT);
    for (const view of viewer.views) {
      const { x, y, width, height } = this.#layer.getViewport(view);
      if (!width) continue;
      gl.viewport(x, y, width, height);
      gl.uniformMatrix4fv(uniforms.projection, false, view.projectionMatrix);
      gl.uniformMatrix4fv(uniforms.view, false, view.transform.inverse.matrix);
      for (const { texture, matrix, brightness = 1 } of rectangles) {
        gl.bindTexture(gl.TEXTURE_2D, texture);
        gl.uniformMatrix4fv(uniforms.model, false, matrix.toFloat32Array());
        gl.uniform1f(uniforms.brightness, brightness);
        gl.drawArrays(gl.TRIANGLE_STRIP, 0, 4);
      }
    }
  }
}
