// For a site's own pages: a fetch or XMLHttpRequest that meets a challenge solves it, and is sent
// once more. The site never saw the first, so nothing happens twice.

var solving = null;

function puzzleIn(status, url, header) {
  return status === 429 && url.indexOf(location.origin + "/") === 0 && header("Crawlwall-Puzzle");
}

// Calls that are refused together share one puzzle.
function solved(puzzle) {
  solving = solving || new Promise(function (resolve) {
    solve(puzzle, function () {}, function () {
      solving = null;
      resolve();
    });
  });
  return solving;
}

var plainFetch = window.fetch.bind(window);
window.fetch = async function (input, options) {
  var request = new Request(input, options);
  var response = await plainFetch(request.clone());
  var puzzle = puzzleIn(response.status, response.url, (name) => response.headers.get(name));
  return puzzle ? solved(puzzle).then(() => plainFetch(request)) : response;
};

window.XMLHttpRequest = class extends XMLHttpRequest {
  constructor() {
    super();
    // These listeners are the first, so they can hide the refusal from the page's own.
    for (const name of ["readystatechange", "progress", "load", "loadend"]) {
      this.addEventListener(name, (event) => {
        const call = this.crawlwall;
        const puzzle = call && call.mayRetry
          && puzzleIn(this.status, this.responseURL, (header) => this.getResponseHeader(header));
        if (!puzzle) return;
        event.stopImmediatePropagation();
        if (name === "loadend") solved(puzzle).then(() => this.crawlwallAgain(call));
      });
    }
  }

  open(...opening) {
    this.crawlwall = { opening, headers: [], mayRetry: opening.length < 3 || opening[2] };
    super.open(...opening);
  }

  setRequestHeader(...header) {
    super.setRequestHeader(...header);
    this.crawlwall.headers.push(header);
  }

  send(body) {
    super.send(body);
    this.crawlwall.body = body;
  }

  abort() {
    super.abort();
    this.crawlwall = null;
  }

  // Unless the page has meanwhile given the call up, or begun another.
  crawlwallAgain(call) {
    if (call !== this.crawlwall) return;
    call.mayRetry = false;
    super.open(...call.opening);
    for (const header of call.headers) super.setRequestHeader(...header);
    super.send(call.body);
  }
};
