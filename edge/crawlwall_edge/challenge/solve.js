// Solves a puzzle, and keeps the pass. Plain http has no SubtleCrypto, so SHA-256 is done here.

var ANSWERS = 8, ZERO_BITS = 16, MOST_PASSES = 4, SLICE_MS = 30;
var START = new Int32Array(8), ROUNDS = new Int32Array(64);

// The standard's constants are the fractions of the first primes' square and cube roots.
for (var candidate = 2, primes = 0; primes < 64; candidate++) {
  for (var divisor = 2; candidate % divisor; divisor++);
  if (divisor === candidate) {
    START[primes] = Math.sqrt(candidate) % 1 * 0x100000000;
    ROUNDS[primes++] = Math.pow(candidate, 1 / 3) % 1 * 0x100000000;
  }
}

// The digest's first word, for a message whose one padded block is the first 16 of `w`.
function firstWord(w) {
  var a = START[0], b = START[1], c = START[2], d = START[3];
  var e = START[4], f = START[5], g = START[6], h = START[7];
  for (var i = 0; i < 64; i++) {
    if (i > 15) {
      var x = w[i - 15], y = w[i - 2];
      w[i] = w[i - 16] + w[i - 7]
        + ((x >>> 7 | x << 25) ^ (x >>> 18 | x << 14) ^ x >>> 3)
        + ((y >>> 17 | y << 15) ^ (y >>> 19 | y << 13) ^ y >>> 10);
    }
    var carried = h + ROUNDS[i] + w[i] + (e & f ^ ~e & g)
      + ((e >>> 6 | e << 26) ^ (e >>> 11 | e << 21) ^ (e >>> 25 | e << 7)) | 0;
    var mixed = (a & b ^ a & c ^ b & c)
      + ((a >>> 2 | a << 30) ^ (a >>> 13 | a << 19) ^ (a >>> 22 | a << 10)) | 0;
    h = g; g = f; f = e; e = d + carried | 0;
    d = c; c = b; b = a; a = carried + mixed | 0;
  }
  return a + START[0] | 0;
}

function setCookie(name, value, seconds) {
  // A payment provider posts people back from its own site, and they need their pass then too.
  var anywhere = location.protocol === "https:" ? "; SameSite=None; Secure" : "";
  document.cookie = name + "=" + value + "; Path=/; Max-Age=" + seconds + anywhere;
}

function keep(pass) {
  var earlier = /(?:^|; )crawlwall_pass=([\w.~-]+)/.exec(document.cookie);
  var passes = [pass].concat(earlier ? earlier[1].split("~") : []);
  setCookie("crawlwall_pass", passes.slice(0, MOST_PASSES).join("~"), 6 * 3600);
}

function solve(puzzle, progress, done) {
  var signature = puzzle.slice(-32), block = new Int32Array(64), answers = [], number = 0;
  for (var i = 0; i < 32; i++) block[i >> 2] = block[i >> 2] << 8 | signature.charCodeAt(i);
  block[9] = 1 << 31;
  block[15] = 36 * 8;

  // In slices, so that the page stays alive. A timer would crawl in a background tab.
  var turns = new MessageChannel();
  turns.port1.onmessage = function () {
    var until = Date.now() + SLICE_MS;
    while (answers.length < ANSWERS && (number % 1024 || Date.now() < until)) {
      block[8] = number;
      if (firstWord(block) >>> 32 - ZERO_BITS === 0) answers.push(number);
      number++;
    }
    progress(answers.length / ANSWERS);
    if (answers.length < ANSWERS) return turns.port2.postMessage(null);
    keep(puzzle + "." + answers.join("-"));
    done();
  };
  turns.port2.postMessage(null);
}
