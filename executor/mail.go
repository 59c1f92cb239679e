package executor

import (
	"context"
	"fmt"
	"os"

	"lernie/internal/inbox"
	"lernie/schemas"
)

// deliverMail commits the inbox and only then empties it. A crash in between
// leaves files whose ids are committed, and those are skipped.
func (r *run) deliverMail(ctx context.Context) error {
	if err := r.takeOrders(ctx); err != nil {
		return err
	}
	r.askForPlan()
	paths, err := inbox.List(r.ws.InboxDir(r.id))
	if err != nil || len(paths) == 0 || r.holdsMail() {
		return err
	}
	if ctx.Err() != nil {
		return r.stopped(r.whereWaiting())
	}
	for _, path := range paths {
		mail, err := inbox.Read(path)
		if err != nil {
			return fmt.Errorf("read the inbox: %w", err)
		}
		if !r.log.Delivered(mail.ID) {
			if err := r.deliver(ctx, mail); err != nil {
				return err
			}
		}
	}
	if err := r.log.Sync(); err != nil {
		return err
	}
	for _, path := range paths {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) deliver(ctx context.Context, mail schemas.Mail) (err error) {
	idle := r.log.Answered() || r.stoppedChild != ""
	if r.stoppedChild = ""; idle && mail.Epitaph == schemas.EpitaphStopped && mail.DepositedAt.After(r.began) {
		r.stoppedChild = mail.From
	}
	if mail.Epitaph == "" {
		r.log.Deliver(mail)
	} else if mail, err = r.deliverResult(ctx, mail); err != nil {
		return err
	}
	r.closeAsk(string(inbox.Reply))
	r.report(schemas.Progress{Type: schemas.ProgressMail, From: mail.From, Text: mail.Text})
	return nil
}
