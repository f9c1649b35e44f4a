// A worker that keeps time for `notifications.js`. A browser slows down the timers of a hidden tab
// to one a minute, and leaves a worker's alone.
"use strict";

setInterval(() => postMessage("tick"), 3000);
