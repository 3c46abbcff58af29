/** @type {() => Promise<string>} */
exports.handler = async () => `Hello from ${process.env.QUEUE}`;
