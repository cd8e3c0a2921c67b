// Colours as CSS, built on the theme's variables.
import { TIGHT } from "../data/cluster";

/** Hues go round by the golden angle. Jobs that come to a like hue differ in lightness or chroma. */
export function jobColour(id: string, vivid = false): string {
  const serial = Number(id);
  const lightness = vivid ? 0.64 : [0.64, 0.77, 0.7, 0.82][serial % 4];
  const chroma = vivid ? 0.17 : [0.135, 0.11, 0.085][serial % 3];
  return `oklch(${lightness} ${chroma} ${Math.round(serial * 137.508) % 360})`;
}

export const shade = (colour: string, strength: number) =>
  `color-mix(in oklab, ${colour} ${Math.round(strength * 100)}%, var(--free))`;

export const pressureColour = (pressure: number) =>
  pressure >= TIGHT ? "var(--bad)" : shade("var(--flow)", 0.15 + pressure);
