// A clip's frames and its two maps each come as one column of tiles. The maps are grey, and are coloured here.

const TINTS = {
  saliency: (grey) => (grey > 140 ? [255, 232, 40, 1.4 * (grey - 140)] : [10, 12, 34, 1.4 * (140 - grey)]),
  regions: (grey) => [...(grey > 128 ? [255, 122, 26] : [30, 136, 255]), Math.min(215, 2.1 * Math.abs(grey - 128))],
};

function element(tag, className = "", ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

async function decodeColumn(uri, tint) {
  const image = Object.assign(new Image(), { src: uri });
  await image.decode();
  if (!tint) return image;
  const canvas = Object.assign(element("canvas"), { width: image.width, height: image.height });
  const context = canvas.getContext("2d");
  context.drawImage(image, 0, 0);
  const pixels = context.getImageData(0, 0, canvas.width, canvas.height);
  for (let at = 0; at < pixels.data.length; at += 4) pixels.data.set(tint(pixels.data[at]), at);
  context.putImageData(pixels, 0, 0);
  return canvas;
}

// Returns a function from a frame's index to its picture: a canvas for each layer, which the stylesheet shows or hides.
function pictureMaker(clip) {
  const layers = ["frames", "regions", "saliency"].filter((layer) => clip[layer]);
  const columns = layers.map((layer) => decodeColumn(clip[layer], TINTS[layer]));
  return (index) => {
    const canvases = layers.map((layer) => element("canvas", layer));
    const picture = element("span", "picture", ...canvases);
    picture.ariaBusy = "true";
    Promise.all(columns).then((decoded) => {
      decoded.forEach((column, layer) => {
        const [width, height] = [column.width, column.height / clip.times.length];
        Object.assign(canvases[layer], { width, height }).getContext("2d").drawImage(column, 0, -index * height);
      });
      picture.ariaBusy = "false";
    });
    return picture;
  };
}
