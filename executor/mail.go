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
	paths, err := inbox.List(r.ws.InboxDir(r.id))
	if err != nil || len(paths) == 0 {
		return err
	}
	if ctx.Err() != nil {
		return r.stopped(r.beforeNextStep())
	}
	for _, path := range paths {
		mail, err := inbox.Read(path)
		if err != nil {
			return fmt.Errorf("read the inbox: %w", err)
		}
		if !r.log.Delivered(mail.ID) {
			r.log.Deliver(mail)
			r.report(schemas.Progress{Type: schemas.ProgressMail, From: mail.From, Text: mail.Text})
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

func (r *run) hasMail() bool {
	paths, _ := inbox.List(r.ws.InboxDir(r.id)) // an unreadable inbox has failed the run already
	return len(paths) > 0
}
