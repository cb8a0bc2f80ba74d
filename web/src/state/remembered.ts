// What the page keeps in local storage. A browser that blocks it throws at any touch, and the page goes on without.

type Key = "theme" | "token";

export function recall(key: Key): string {
  try {
    return localStorage.getItem(key) ?? "";
  } catch {
    return "";
  }
}

export function remember(key: Key, value: string): void {
  try {
    localStorage.setItem(key, value);
  } catch {
    // It then lasts until the page is left.
  }
}
