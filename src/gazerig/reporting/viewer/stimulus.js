// The page that was shown: its pictures, areas and words.

const labelSize = ({ view, font }) => 0.5 * font || Math.max(rectangle(view).width / 75, rectangle(view).height / 80);

function pictures({ pictures }) {
  return pictures.map(({ id, box }) =>
    svg("image", { class: "picture", ...rectangle(box), href: `data:image/jpeg;base64,${byId(id).textContent}` }));
}

const tileImage = ({ id, box }) => svg("image", { ...rectangle(box), href: `data:image/webp;base64,${byId(id).textContent}` });

// The picture of a page that scrolls, cut to an area.
function pagePicture({ scrolling }, area) {
  if (!scrolling?.tiles.length) return [];
  return [svg("svg", { class: "picture", ...area, viewBox: Object.values(area).join(" ") }, scrolling.tiles.map(tileImage))];
}

function outlines(layout) {
  const size = labelSize(layout);
  const isBare = !(layout.words.length || layout.pictures.length || layout.outlines.length);
  if (isBare) return [svg("rect", { class: "outline", ...rectangle(layout.view) })];
  return layout.outlines.map(({ text, box }) => {
    const { x, y, height } = rectangle(box);
    const name = svg("text", { x: x + size / 2, y: y + height - size, "font-size": size }, [text]);
    const kinds = layout.pictures.length ? ["backing", "outline"] : ["outline"];
    return svg("g", { class: layout.pictures.length ? "area on-picture" : "area" }, [...kinds.map((kind) => svg("rect", { class: kind, ...rectangle(box) })), name]);
  });
}

function wordText({ words, wordFonts }, row) {
  const { text, box, ink: [left, right] } = words[row];
  const fit = { "font-size": wordFonts[row], textLength: right - left, lengthAdjust: "spacingAndGlyphs" };
  return svg("text", { x: left, y: (box[1] + box[3]) / 2, ...fit }, [text]);
}

// By default, those that no picture shows.
function words(layout, rows = state.page.scrolling?.bareWords ?? [...layout.words.keys()]) {
  const kind = layout.isShaped ? "words shaped" : layout.family.endsWith("Mono") ? "words mono" : "words";
  return svg("g", { class: kind, lang: layout.language ?? "" }, rows.map((row) => wordText(layout, row)));
}

const numberRoom = ({ lines, font }) => 0.6 * font * Math.max(2, String(lines.length - 1).length);

// The words and these points, with room for the lines' numbers. The layout's own view has room for all its readers' gaze.
function textArea(points = []) {
  const { lines, font, view, isLeftward } = state.layout;
  const [before, after] = isLeftward ? [0, numberRoom(state.layout) + 0.3 * font] : [numberRoom(state.layout) + 0.3 * font, 0];
  const corners = [...points, ...lines.flatMap(({ left, right, y }) => [[left - before, y - 1.2 * font], [right + after, y + 1.2 * font]])];
  const [xs, ys] = [0, 1].map((axis) => corners.map((corner) => Math.max(view[axis], Math.min(view[axis + 2], corner[axis]))));
  const spare = font + Math.max(0, 30 * font - (mostOf(xs) - leastOf(xs))) / 2;
  return rectangle([leastOf(xs) - spare, leastOf(ys) - font, mostOf(xs) + spare, mostOf(ys) + font]);
}

// An outline round each region's words, line by line. One that overlaps another is drawn taller.
function regions({ regions, boundary }, { words, lines, font }) {
  const depths = [];
  const crossed = boundary ? [svg("path", { class: "boundary", d: `M${boundary[0]},${lines[boundary[1]].y - font}v${2.2 * font}` })] : [];
  return svg("g", { class: "regions", "font-size": 0.55 * font }, regions.flatMap(({ name, first, last }) => {
    const taken = depths.filter((_, other) => regions[other].first <= last && first <= regions[other].last);
    depths.push(Math.max(-1, ...taken) + 1);
    const reach = (0.75 + 0.6 * depths.at(-1)) * font;
    return lines.flatMap(({ y, ...line }) => {
      const [from, to] = [Math.max(first, line.first), Math.min(last, line.last)];
      if (from > to) return [];
      const edges = words.slice(from, to + 1).flatMap(({ ink }) => ink);
      const [left, right] = [Math.min(...edges) - font / 10, Math.max(...edges) + font / 10];
      return [
        svg("rect", { ...rectangle([left, y - reach, right, y + 0.68 * font]), rx: font / 5 }),
        svg("text", { x: left + font / 5, y: y - reach - font / 10 }, [name]),
      ];
    });
  }).concat(crossed));
}
