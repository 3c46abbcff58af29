const unitCents = 1200;

export function total(quantity: number): string {
  return `$${((quantity * unitCents) / 100).toFixed(2)}`;
}
