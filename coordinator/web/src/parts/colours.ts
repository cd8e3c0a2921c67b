// Colours as CSS, built on the theme's variables.
import { TIGHT } from "../data/cluster";

/** Hues go round by the golden angle, so that jobs of about the same age differ most. */
export function jobColour(id: string): string {
  const serial = Number(id);
  const lightness = `calc(var(--job-lightness) + ${((serial % 3) - 1) * 0.06})`;
  return `oklch(${lightness} var(--job-chroma) ${Math.round(serial * 137.508) % 360})`;
}

export const shade = (colour: string, strength: number) =>
  `color-mix(in oklab, ${colour} ${Math.round(strength * 100)}%, var(--free))`;

export const pressureColour = (pressure: number) =>
  pressure >= TIGHT ? "var(--bad)" : shade("var(--flow)", 0.15 + pressure);
