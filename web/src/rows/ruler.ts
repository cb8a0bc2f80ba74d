// How wide a text is in the reader's own fonts, which differ from one machine to the next.

const rulers = new Map<string, OffscreenCanvasRenderingContext2D | null>();

function rulerFor(className: string): OffscreenCanvasRenderingContext2D | null {
  const sample = document.body.appendChild(Object.assign(document.createElement("span"), { className }));
  const { fontWeight, fontSize, fontFamily } = getComputedStyle(sample);
  sample.remove();
  const ruler = new OffscreenCanvas(1, 1).getContext("2d");
  if (ruler) ruler.font = `${fontWeight} ${fontSize} ${fontFamily}`;
  return ruler;
}

/** In pixels, in the font that the style sheet gives an element of this class. */
export function textWidth(text: string, className: string): number {
  if (!rulers.has(className)) rulers.set(className, rulerFor(className));
  return rulers.get(className)?.measureText(text).width ?? 0;
}

/** In a picture all digits are as wide as 0, which a canvas cannot be told. */
export function labelWidth(text: string, className: string): number {
  return textWidth(text.replace(/\d/g, "0"), className);
}
