// Names over the 3D view. They are HTML, so they stay sharp and can be read aloud.
const LABEL_HEIGHT_PX = 18, MOST_LABELS = 60;
const LANDMARKS = ["place", "street", "water"], PX2_A_LANDMARK = 25000;
const RULER = Object.assign(element("canvas").getContext("2d"), { font: "600 12px system-ui, sans-serif" });

/**
 * Each label has a kind, a text, a place and perhaps an ink, and the most important come first.
 * One that would hide another is left out; or, if it `isNeeded`, moved down, as happens at every conflict.
 */
function showLabels(layer, camera, labels) {
  const { clientWidth: width, clientHeight: height } = layer, placed = [], spans = [];
  for (const { kind, text, place, ink, isNeeded } of labels) {
    const { x, y, z } = place.clone().project(camera);
    if (Math.max(Math.abs(x), Math.abs(y), Math.abs(z)) >= 1 || spans.length === MOST_LABELS) continue;
    if (LANDMARKS.includes(kind) && spans.length > 6 + (width * height) / PX2_A_LANDMARK) break;
    const across = Math.min(RULER.measureText(text).width + 14, width), at = (width * (1 + x)) / 2, level = (height * (1 - y)) / 2;
    const left = THREE.MathUtils.clamp(ink ? at + 8 : at - across / 2, 0, width - across);
    const box = { left, right: left + across, top: level + (ink ? -LABEL_HEIGHT_PX - 4 : 6) };
    const hidden = () => placed.find((own) => own.left < box.right && box.left < own.right && Math.abs(own.top - box.top) < LABEL_HEIGHT_PX - 0.5);
    while (isNeeded && hidden()) box.top = hidden().top + LABEL_HEIGHT_PX;
    if (hidden()) continue;
    placed.push(box);
    const span = element("span", { className: kind }, text);
    Object.assign(span.style, { left: `${50 + 50 * x}%`, top: `${50 - 50 * y}%`, translate: `${box.left - at}px ${box.top - level}px` });
    if (ink) span.style.borderLeft = `3px solid ${ink.getStyle()}`;
    spans.push(span);
  }
  layer.replaceChildren(...spans);
}
