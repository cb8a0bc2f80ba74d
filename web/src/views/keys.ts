/** Runs the action for a key that was pressed with no modifier but Shift, in place of what the browser would do. */
export function onKeys(actions: Record<string, (() => void) | undefined>): (event: KeyboardEvent) => void {
  return (event) => {
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    event.preventDefault();
    action();
  };
}
