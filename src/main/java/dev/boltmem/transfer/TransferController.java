package dev.boltmem.transfer;

import dev.boltmem.common.HangUp;
import dev.boltmem.common.Limits;
import dev.boltmem.common.MappedList;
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
    TransferList list(
            @RequestParam(defaultValue = "100") long limit, @RequestParam(defaultValue = "false") Boolean running) {
        Limits.checkBetween("limit", limit, 1, Limits.PAGE_LENGTH);
        return new TransferList(new MappedList<>(transfers.newestFirst((int) limit, running), Transfer::view));
    }

    @GetMapping("/{id}")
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
    Object cancel(@PathVariable String id) {
        Transfer transfer = transfers.get(id);
        transfers.cancel(transfer);
        return Outcomes.reply(transfers.await(transfer, Outcomes.CANCEL_WAIT_MS).thenApply(Transfer::view));
    }
}
