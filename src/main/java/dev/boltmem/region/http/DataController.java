package dev.boltmem.region.http;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.region.Regions;
import dev.boltmem.web.openapi.Replies;
import io.swagger.v3.oas.annotations.Parameter;
import io.swagger.v3.oas.annotations.enums.ParameterIn;
import io.swagger.v3.oas.annotations.media.Content;
import io.swagger.v3.oas.annotations.media.ExampleObject;
import io.swagger.v3.oas.annotations.media.Schema;
import io.swagger.v3.oas.annotations.parameters.RequestBody;
import io.swagger.v3.oas.annotations.responses.ApiResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.springframework.http.HttpHeaders;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** A region's bytes over HTTP. Streams take no thread while they wait, so slow clients starve nobody. */
@RestController
@RequestMapping("/regions/{ref}/data")
class DataController {
    private final Regions regions;
    private final RunningUploads uploads;

    DataController(Regions regions, RunningUploads uploads) {
        this.uploads = uploads;
        this.regions = regions;
    }

    @PutMapping
    @RequestBody(
            required = true,
            content = {
                @Content(mediaType = "application/octet-stream", schema = @Schema(type = "string", format = "binary")),
                @Content(
                        mediaType = "text/plain",
                        schema = @Schema(type = "string"),
                        examples = @ExampleObject(name = "Five bytes", value = "hello"))
            })
    @ApiResponse(responseCode = "204", description = "Every byte is in place.")
    @Replies(errors = "region_not_found region_sealed region_gone region_failed out_of_range")
    void writeRegion(
            @PathVariable String ref,
            @RequestParam(defaultValue = "0") long offset,
            HttpServletRequest request,
            HttpServletResponse response)
            throws IOException {
        Limits.checkBetween("offset", offset, 0, Long.MAX_VALUE);
        if (request.getHeader(HttpHeaders.CONTENT_RANGE) != null) {
            throw Problem.invalid("An upload does not take Content-Range. Give its place with ?offset=.");
        }
        stream(ref, request, response, stream -> {
            Upload.start(stream, offset);
            uploads.add(stream);
        });
    }

    @GetMapping
    @Parameter(name = "Range", in = ParameterIn.HEADER, schema = @Schema(type = "string"))
    @ApiResponse(responseCode = "200", description = "The whole region.")
    @ApiResponse(responseCode = "206", description = "The range.")
    @Replies(type = byte[].class, errors = "region_not_found region_gone region_failed out_of_range")
    void readRegion(@PathVariable String ref, HttpServletRequest request, HttpServletResponse response)
            throws IOException {
        stream(ref, request, response, Download::start);
    }

    @FunctionalInterface
    private interface Starter {
        void start(HeldStream stream) throws IOException;
    }

    private void stream(String ref, HttpServletRequest request, HttpServletResponse response, Starter starter)
            throws IOException {
        Hold hold = regions.open(ref, Holder.http(request.getRemoteAddr() + ":" + request.getRemotePort()));
        HeldStream stream = new HeldStream(hold, request, response);
        try {
            starter.start(stream);
        } catch (IOException | RuntimeException refused) {
            stream.release();
            throw refused;
        }
    }
}
