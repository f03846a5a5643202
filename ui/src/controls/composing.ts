/** Whether a key belongs to an input method. WebKit sends the one that ends a composition after it, with this code. */
export const isComposing = (event: KeyboardEvent) => event.isComposing || event.keyCode === 229;
