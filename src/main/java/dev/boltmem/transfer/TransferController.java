package dev.boltmem.transfer;

import dev.boltmem.common.Limits;
import dev.boltmem.common.MappedList;
import dev.boltmem.transfer.protocol.TransferRequest;
import dev.boltmem.web.HangUp;
import dev.boltmem.web.openapi.Replies;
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
    @ApiResponse(responseCode = "200", description = "It has succeeded.")
    @ApiResponse(responseCode = "202", description = "It is running.")
    @Replies(
            type = TransferView.class,
            errors = "region_not_found peer_not_found region_sealed write_running transfer_cancelled"
                    + " earlier_transfer_failed region_gone region_failed out_of_range peer_unavailable link_failed"
                    + " checksum_mismatch transfer_timeout no_room")
    Object startTransfer(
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
    TransferList listTransfers(
            @RequestParam(defaultValue = "100") long limit, @RequestParam(defaultValue = "false") Boolean running) {
        Limits.checkBetween("limit", limit, 1, Limits.PAGE_LENGTH);
        return new TransferList(new MappedList<>(transfers.newestFirst((int) limit, running), Transfer::view));
    }

    @GetMapping("/{id}")
    @Replies(type = TransferView.class, errors = "transfer_not_found")
    Object getTransfer(
            @PathVariable String id, @RequestParam(defaultValue = "0") long waitMs, HttpServletRequest http) {
        Outcomes.checkWait(waitMs);
        return Outcomes.reply(await(transfers.get(id), waitMs, HangUp.watch(http)));
    }

    private CompletableFuture<TransferView> await(Transfer transfer, long waitMs, HangUp hangUp) {
        return transfers
                .awaitAtMost(() -> hangUp.ending(transfer.whenEnded()), waitMs)
                .thenApply(over -> transfer.view());
    }

    @DeleteMapping("/{id}")
    @Replies(type = TransferView.class, errors = "transfer_not_found peer_unavailable transfer_timeout")
    Object cancelTransfer(@PathVariable String id) {
        Transfer transfer = transfers.get(id);
        return Outcomes.reply(transfers.cancellations.cancel(transfer).thenApply(settled -> transfer.view()));
    }
}
