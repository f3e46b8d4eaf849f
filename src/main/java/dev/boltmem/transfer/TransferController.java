package dev.boltmem.transfer;

import dev.boltmem.common.Futures;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Threads;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.media.Content;
import io.swagger.v3.oas.annotations.media.Schema;
import io.swagger.v3.oas.annotations.responses.ApiResponse;
import java.net.URI;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/transfers")
class TransferController {
    record TransferList(List<TransferView> transfers) {}

    record FailedTransfer(String type, String title, int status, String code, String detail, TransferView transfer) {}

    /** A small transfer ends within this, and blocking for it costs less than Spring's async dispatch. */
    private static final long BLOCKING_WAIT_MS = 2;

    /** Longer than any link takes to settle a batch. */
    private static final long CANCEL_WAIT_MS = 15_000;

    private final Transfers transfers;

    TransferController(Transfers transfers) {
        this.transfers = transfers;
    }

    @PostMapping
    @Operation(summary = "Push, pull or copy segments of a region")
    @ApiResponse(
            responseCode = "200",
            description = "It has succeeded",
            content = @Content(schema = @Schema(implementation = TransferView.class)))
    @ApiResponse(
            responseCode = "202",
            description = "It is running",
            content = @Content(schema = @Schema(implementation = TransferView.class)))
    Object submit(@RequestBody TransferRequest request, @RequestParam(defaultValue = "0") long waitMs) {
        checkWait(waitMs);
        return reply(transfers
                .submit(request)
                .thenCompose(accepted -> transfers.await(accepted, waitMs))
                .thenApply(transfer -> outcome(transfer.view())));
    }

    private static ResponseEntity<Object> outcome(TransferView transfer) {
        Problem.Body error = transfer.error();
        if (error != null) {
            return ResponseEntity.status(error.status())
                    .contentType(MediaType.APPLICATION_PROBLEM_JSON)
                    .body(new FailedTransfer(
                            error.type(), error.title(), error.status(), error.code(), error.detail(), transfer));
        }
        return ResponseEntity.status(
                        transfer.state().equals(State.RUNNING.text()) ? HttpStatus.ACCEPTED : HttpStatus.OK)
                .location(URI.create("/transfers/" + transfer.id()))
                .body(transfer);
    }

    @GetMapping
    @Operation(summary = "List running and recent transfers, newest first")
    TransferList list(@RequestParam(defaultValue = "100") long limit) {
        Limits.checkBetween("limit", limit, 1, Limits.PAGE_LENGTH);
        return new TransferList(
                transfers.newestFirst((int) limit).stream().map(Transfer::view).toList());
    }

    @GetMapping("/{id}")
    @Operation(summary = "Read a transfer, or wait for its end")
    @ApiResponse(responseCode = "200", content = @Content(schema = @Schema(implementation = TransferView.class)))
    Object get(@PathVariable String id, @RequestParam(defaultValue = "0") long waitMs) {
        checkWait(waitMs);
        return reply(transfers.await(transfers.get(id), waitMs).thenApply(Transfer::view));
    }

    @DeleteMapping("/{id}")
    @Operation(summary = "Cancel a transfer, and answer once no more of its bytes can land")
    @ApiResponse(responseCode = "200", content = @Content(schema = @Schema(implementation = TransferView.class)))
    Object cancel(@PathVariable String id) {
        Transfer transfer = transfers.get(id);
        transfers.cancel(transfer);
        return reply(transfers.await(transfer, CANCEL_WAIT_MS).thenApply(Transfer::view));
    }

    private static void checkWait(long waitMs) {
        Limits.checkBetween("waitMs", waitMs, 0, Limits.WAIT_MS);
    }

    private static Object reply(CompletableFuture<?> answer) {
        Threads.awaitEnd(answer, BLOCKING_WAIT_MS);
        return Futures.reply(answer);
    }
}
