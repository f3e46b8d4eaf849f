package dev.boltmem.transfer;

import dev.boltmem.common.HangUp;
import dev.boltmem.common.Limits;
import dev.boltmem.common.MappedList;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.media.Content;
import io.swagger.v3.oas.annotations.media.Schema;
import io.swagger.v3.oas.annotations.responses.ApiResponse;
import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.springframework.ui.ModelMap;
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
    Object submit(
            @RequestBody TransferRequest request,
            @RequestParam(defaultValue = "0") long waitMs,
            ModelMap model,
            HttpServletRequest http) {
        // Spring keeps the parsed body here, segments and all, for as long as the call waits.
        model.clear();
        Outcomes.checkWait(waitMs);
        HangUp hangUp = HangUp.watch(http);
        return Outcomes.reply(transfers
                .submit(request)
                .thenCompose(accepted -> await(accepted, waitMs, hangUp))
                .thenApply(view -> Outcomes.of("transfer", view.id(), view.state(), view.error(), view)));
    }

    @GetMapping
    @Operation(summary = "List running and recent transfers, newest first")
    TransferList list(@RequestParam(defaultValue = "100") long limit) {
        Limits.checkBetween("limit", limit, 1, Limits.PAGE_LENGTH);
        return new TransferList(new MappedList<>(transfers.newestFirst((int) limit), Transfer::view));
    }

    @GetMapping("/{id}")
    @Operation(summary = "Read a transfer, or wait for its end")
    @ApiResponse(responseCode = "200", content = @Content(schema = @Schema(implementation = TransferView.class)))
    Object get(@PathVariable String id, @RequestParam(defaultValue = "0") long waitMs, HttpServletRequest http) {
        Outcomes.checkWait(waitMs);
        return Outcomes.reply(await(transfers.get(id), waitMs, HangUp.watch(http)));
    }

    private CompletableFuture<TransferView> await(Transfer transfer, long waitMs, HangUp hangUp) {
        return transfers
                .awaitAtMost(() -> hangUp.ending(transfer.whenEnded()), waitMs)
                .thenApply(over -> transfer.view());
    }

    @DeleteMapping("/{id}")
    @Operation(summary = "Cancel a transfer, and answer once no more of its bytes can land")
    @ApiResponse(responseCode = "200", content = @Content(schema = @Schema(implementation = TransferView.class)))
    Object cancel(@PathVariable String id) {
        Transfer transfer = transfers.get(id);
        transfers.cancel(transfer);
        return Outcomes.reply(transfers.await(transfer, Outcomes.CANCEL_WAIT_MS).thenApply(Transfer::view));
    }
}
