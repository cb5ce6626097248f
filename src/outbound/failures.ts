/** Another attempt cannot help. */
export class FinalError extends Error {}
