/** A browser script or style sheet, bundled into a string at build time. */
declare module '*?asset' {
  const text: string;
  export default text;
}
