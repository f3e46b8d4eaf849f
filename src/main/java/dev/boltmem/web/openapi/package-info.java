/**
 * Completes the OpenAPI document that springdoc generates from the controllers and records. Start at
 * {@link dev.boltmem.web.openapi.ApiDocument}. It runs once, on the thread of the first request for the document.
 */
package dev.boltmem.web.openapi;
