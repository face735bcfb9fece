// Returns what a reader would find wrong with the page as it is laid out, with every fold open.
for (const fold of document.querySelectorAll("details")) fold.open = true;

const LONGEST_WORD = 13; // A longer one may have to be broken in a narrow column.
const faults = [];
const pixel = document.createElement("canvas").getContext("2d", { willReadFrequently: true });

function channels(colour) {
  pixel.clearRect(0, 0, 1, 1);
  pixel.fillStyle = colour;
  pixel.fillRect(0, 0, 1, 1);
  return [...pixel.getImageData(0, 0, 1, 1).data];
}

// As WCAG 2 defines it.
function luminance(colour) {
  const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
  const [red, green, blue] = channels(colour).map((value) => linear(value / 255));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

function background(element) {
  const colour = getComputedStyle(element).backgroundColor;
  return channels(colour)[3] ? colour : background(element.parentElement);
}

function contrast(element) {
  const pair = [getComputedStyle(element).color, background(element)].map(luminance);
  return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
}

// Some text is there only for screen readers.
function isSeen(element) {
  return !element || (getComputedStyle(element).clipPath === "none" && isSeen(element.parentElement));
}

const words = [];
const checked = new Set();
const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
while (walker.nextNode()) {
  const node = walker.currentNode;
  const element = node.parentElement;
  if (!node.data.trim() || !element.checkVisibility() || !isSeen(element)) continue;
  if (!checked.has(element) && contrast(element) < 4.5) faults.push(`too faint: ${node.data}`);
  checked.add(element);
  const cell = element.closest("td, th, .panel, .group") ?? document.body;
  const room = cell.getBoundingClientRect();
  for (const { 0: text, index } of node.data.matchAll(/[\p{L}\d]+([.,]\d+)*%?/gu)) {
    const range = document.createRange();
    range.setStart(node, index);
    range.setEnd(node, index + text.length);
    const boxes = [...range.getClientRects()].filter((box) => box.width > 0);
    const isBroken = boxes.some((box) => box.top !== boxes[0].top);
    if (isBroken && text.length <= LONGEST_WORD && !element.closest("pre")) faults.push(`broken: ${text}`);
    for (const box of boxes) {
      if (box.left < room.left - 1 || box.right > room.right + 1) faults.push(`overflows: ${text}`);
      words.push({ text, box, cell });
    }
  }
}

words.sort((one, other) => one.box.top - other.box.top);
words.forEach(({ text, box, cell }, at) => {
  for (let next = at + 1; words[next]?.box.top < box.top + box.height / 2; next++) {
    const other = words[next];
    const gap = Math.max(other.box.left - box.right, box.left - other.box.right);
    if (gap < (other.cell === cell ? -2 : 3)) faults.push(`run together: ${text} and ${other.text}`);
  }
});

const page = document.documentElement;
if (page.scrollWidth > page.clientWidth) faults.push("the page scrolls sideways");
return { faults: [...new Set(faults)], words: words.length, paper: luminance(background(page)) };
