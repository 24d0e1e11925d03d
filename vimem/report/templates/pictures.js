// A clip's frames and its two maps come as columns of tiles. The maps are grey, and are coloured here.

const TILES_PER_COLUMN = 32;
const LAYERS = {
  frames: { of: "frames" },
  regions: {
    of: "regions",
    tint: (grey) => [...(grey > 128 ? [255, 122, 26] : [30, 136, 255]), Math.min(215, 2.1 * Math.abs(grey - 128))],
  },
  saliency: {
    of: "saliency",
    tint: (grey) => (grey > 140 ? [255, 232, 40, 1.4 * (grey - 140)] : [10, 12, 34, 1.4 * (140 - grey)]),
  },
  // Takes the place of the one above when the regions show too, which that would hide.
  outline: { of: "saliency", tint: (grey) => [255, 232, 40, 255 - 14 * Math.abs(grey - 140)], scale: 5 },
};

async function decodeColumn(uri, scale = 1) {
  const image = Object.assign(new Image(), { src: uri });
  await image.decode();
  const canvas = Object.assign(element("canvas"), { width: scale * image.width, height: scale * image.height });
  canvas.getContext("2d", { willReadFrequently: true }).drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas;
}

// Returns a function from a frame's index to a promise of its tile's pixels. Each column is decoded once.
function tileReader(clip, uris, scale) {
  const columns = [];
  return async (index) => {
    const at = Math.floor(index / TILES_PER_COLUMN);
    const column = await (columns[at] ??= decodeColumn(uris[at], scale));
    const height = column.height / Math.min(TILES_PER_COLUMN, clip.times.length - at * TILES_PER_COLUMN);
    return column.getContext("2d").getImageData(0, (index % TILES_PER_COLUMN) * height, column.width, height);
  };
}

// Returns a function from a frame's index to its picture: a canvas for each layer, which the stylesheet shows or hides.
function pictureMaker(clip) {
  const layers = Object.entries(LAYERS).filter(([, layer]) => clip[layer.of]);
  const readers = layers.map(([, layer]) => tileReader(clip, clip[layer.of], layer.scale));
  return (index) => {
    const picture = element("span", "picture", ...layers.map(([name]) => element("canvas", name)));
    const painted = layers.map(async ([, { tint }], layer) => {
      const tile = await readers[layer](index);
      for (let at = 0; tint && at < tile.data.length; at += 4) tile.data.set(tint(tile.data[at]), at);
      const canvas = Object.assign(picture.children[layer], { width: tile.width, height: tile.height });
      canvas.getContext("2d").putImageData(tile, 0, 0);
    });
    picture.style.setProperty("--aspect", clip.aspect);
    picture.ariaBusy = "true";
    Promise.all(painted).then(() => (picture.ariaBusy = "false"));
    return picture;
  };
}
