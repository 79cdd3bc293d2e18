// The graph after one pass.

import { state } from "page/address.js";
import { Camera } from "page/camera.js";
import { byId, setChildren } from "page/dom.js";
import { settingsKey } from "page/figures.js";
import { ranked } from "page/model.js";
import { irBlockShape, irEdgeShape, irLoopTitle, lineTop } from "page/pass-shapes.js";
import { LINE, loopShape } from "page/shapes.js";
import { TEXT_SCALE, hottestSigns, showSigns } from "page/signs.js";

/** @type {import("page/signs.js").Sign[]} */
let signs = [];

export const passCamera = new Camera(byId("pass-canvas"), () => {
  const { view, scale } = passCamera;
  byId("pass-world").setAttribute("transform", `scale(${scale}) translate(${-view.x} ${-view.y})`);
  byId("pass-world").classList.toggle("far", scale < TEXT_SCALE);
  drawSigns();
});

/** @type {{snapshot: Snapshot, id: number | null, settings: string} | undefined} */
let shown;

/** @param {Snapshot} snapshot @param {number | null} id @param {Settings} settings */
export function showPassGraph(snapshot, id, settings) {
  const [before, world] = [shown, byId("pass-world")];
  shown = { snapshot, id, settings: settingsKey(settings) };
  if (snapshot !== before?.snapshot || shown.settings !== before.settings) draw(snapshot, settings);
  for (const lit of world.querySelectorAll(".lit")) lit.classList.remove("lit");
  for (const each of world.querySelectorAll(`[data-ir="${id}"]`)) each.classList.add("lit");

  passCamera.setWorld(snapshot.shape.drawing);
  const line = boxesOf(snapshot, id)?.line;
  if (snapshot.of !== before?.snapshot.of) {
    framePassSelection();
  } else if (snapshot.shape !== before.snapshot.shape) {
    // The blocks have been laid out anew, and the selection stays where it was on the screen.
    const former = boxesOf(before.snapshot, id)?.line;
    const { scale } = passCamera;
    if (line && former) passCamera.pan((line.x - former.x) * scale, (line.y - former.y) * scale);
    else framePassSelection();
  }
  if (line && (snapshot !== before?.snapshot || id !== before.id)) passCamera.reveal(line);
  drawSigns();
}

function drawSigns() {
  const nodes = shown?.snapshot.shape.drawing.nodes ?? [];
  showSigns(byId("pass-signs"), signs, nodes, passCamera, state);
}

/** Shows the whole graph if that is readable, else the selection's block, else its line. */
export function framePassSelection() {
  if (!shown) return;
  const { width, height, nodes } = shown.snapshot.shape.drawing;
  const { block = nodes[0], line = block } = boxesOf(shown.snapshot, shown.id) ?? {};
  if (block) passCamera.frame([{ x: 0, y: 0, width, height }, block, line]);
}

/** @param {Snapshot} snapshot @param {Settings} settings */
function draw(snapshot, settings) {
  const { drawing, loops } = snapshot.shape;
  const title = (/** @type {Drawing["loops"][number]} */ box) =>
    irLoopTitle(box, loops[box.index], snapshot.of.scalarLoops[loops[box.index]]);
  setChildren(byId("pass-world"));
  const shapes = [
    drawing.loops.map(loopShape),
    drawing.edges.map((edge) => irEdgeShape(edge, drawing)),
    drawing.nodes.map((node) => irBlockShape(node, snapshot, settings)),
    drawing.loops.map(title),
  ];
  for (const shape of shapes.flat()) byId("pass-world").append(shape);
  const all = drawing.nodes.map((box) => {
    const { ids, figures } = snapshot.blocks[box.blocks[0]];
    const [hottest] = ranked(ids, settings.event, (id) => snapshot.of.outcomes[id]?.figures);
    const name = snapshot.shape.blocks[box.blocks[0]];
    return { box, name, figures: figures ?? undefined, data: { "data-ir": hottest } };
  });
  signs = hottestSigns(all, settings.event);
}

/** Where an instruction is drawn, if it is. @param {Snapshot} snapshot @param {number | null} id */
function boxesOf({ shape, blocks }, id) {
  if (id === null) return undefined;
  const block = shape.drawing.nodes.find((node) => blocks[node.blocks[0]].ids.includes(id));
  if (!block) return undefined;
  const y = block.y + lineTop(blocks[block.blocks[0]].ids.indexOf(id));
  return { block, line: { x: block.x, y, width: block.width, height: LINE } };
}
