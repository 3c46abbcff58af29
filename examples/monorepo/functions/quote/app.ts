import { total } from "@shop/pricing";

export async function handler(event: { queryStringParameters?: { quantity?: string } }) {
  const quantity = Number(event.queryStringParameters?.quantity ?? 1);
  return { statusCode: 200, body: JSON.stringify({ total: total(quantity) }) };
}
