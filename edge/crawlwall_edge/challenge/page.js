// Runs the challenge page. It ends by reloading, so the browser itself sends the same request
// again, with its form, files and fragment.

var MOST_TRIES = MOST_PASSES, LOOP_MS = 30000, TRIES = "crawlwall-tries";
var main = document.getElementById("crawlwall"), data = main.dataset;
var line = main.querySelector("[role=status]"), bar = main.querySelector("progress");
var safe = data.resume === "page" ? "" : " What you typed is not lost.";

function canRemember() {
  try {
    setCookie("crawlwall_test", "1", 60);
    var kept = document.cookie.indexOf("crawlwall_test=1") >= 0;
    setCookie("crawlwall_test", "", 0);
    sessionStorage.setItem(TRIES, sessionStorage.getItem(TRIES) || "0 0");
    return kept;
  } catch (refused) {
    return false;
  }
}

// How often in a row this page has come back straight after reloading itself.
function triesSoFar() {
  var last = sessionStorage.getItem(TRIES).split(" ");
  var reloaded = !window.performance.navigation || performance.navigation.type === 1;
  return reloaded && Date.now() - last[1] < LOOP_MS ? Number(last[0]) : 0;
}

function begin() {
  if (!canRemember()) {
    line.textContent = "This check needs cookies. Allow them for this site, then reload the page."
      + safe;
    return;
  }
  var tries = triesSoFar();
  if (tries >= MOST_TRIES) {
    sessionStorage.removeItem(TRIES);
    line.textContent = "The check was done, but its result does not reach the site. Your address"
      + " may keep changing, or something removes cookies. Reload the page to try again." + safe;
    return;
  }
  line.textContent = "This takes a moment, and you need do nothing." + safe;
  bar.hidden = false;
  solve(data.puzzle, function (share) { bar.value = share; }, function () {
    if (data.resume === "by-hand") {
      line.textContent = "Done. Reload this page to send the form again." + safe;
      return;
    }
    line.textContent = data.resume === "page" ? "Done."
      : "Done. If your browser asks whether to send the form again, say yes: the site has not"
        + " received it yet.";
    sessionStorage.setItem(TRIES, tries + 1 + " " + Date.now());
    location.reload();
  });
}

// The script comes twice: inline, and by its address.
if (!data.begun) {
  data.begun = "yes";
  begin();
}
