import { total } from "@shop/pricing";

export async function handler(event: { body?: string }) {
  const { quantity = 1 } = JSON.parse(event.body ?? "{}");
  return { statusCode: 201, body: JSON.stringify({ quantity, charged: total(quantity) }) };
}
