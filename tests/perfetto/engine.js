// Runs Perfetto's trace processor, a WebAssembly build meant for a web worker, as a filter:
// RPC requests on standard input, responses on standard output.
// usage: node engine.js FOLDER   (which holds engine_bundle.js and trace_processor.wasm)
'use strict';
const fs = require('fs');
const path = require('path');
const vm = require('vm');

const folder = process.argv[2];
globalThis.self = globalThis;
globalThis.location = {href: 'file:///engine_bundle.js'};
globalThis.importScripts = () => {};
globalThis.XMLHttpRequest = class {
  open(method, url) {
    this.file = path.join(folder, path.basename(url));
  }
  send() {
    this.response = fs.readFileSync(this.file);
  }
};
console.log = console.warn = console.error;
vm.runInThisContext(fs.readFileSync(path.join(folder, 'engine_bundle.js'), 'utf8'));

const replies = [];
const port = {postMessage: (reply) => replies.push(reply)};
globalThis.onmessage({data: port});
setImmediate(() => {
  port.onmessage({data: new Uint8Array(fs.readFileSync(0))});
  process.stdout.write(Buffer.concat(replies));
});
