// The source video. It is asked for only once the reader plays it or drags along the curve.

const video = byId("video");
const INSIDE_FRAME_S = 0.002; // a frame's time is rounded, and must not land on the frame before

function loadVideo(link) {
  if (link) video.src = link;
  else video.removeAttribute("src");
  video.preload = "none";
  video.hidden = byId("unplayable").hidden = true;
  byId("play").hidden = !link;
  byId("play").textContent = "Play";
}

// Move the video to a time. With `show`, it covers the page's own frame as soon as it has a picture.
function seekVideo(seconds, show) {
  if (byId("play").hidden) return;
  if (show) video.preload = "auto";
  else video.pause();
  video.currentTime = seconds + INSIDE_FRAME_S;
  video.hidden = !show;
}

function giveUpOnVideo() {
  if (document.activeElement === byId("play")) byId("sheet").focus();
  loadVideo(null);
  byId("unplayable").hidden = false;
}

byId("play").onclick = () => {
  video.hidden = false;
  if (video.paused) video.play().catch(() => {}); // the element's own error event says what matters
  else video.pause();
};
video.onplay = video.onpause = () => (byId("play").textContent = video.paused ? "Play" : "Pause");
video.onerror = giveUpOnVideo;
video.onloadedmetadata = () => video.videoWidth || giveUpOnVideo(); // it can play only the sound
