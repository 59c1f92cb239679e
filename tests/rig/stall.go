package rig

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
)

// StallingGoal is a goal that fills the sockets of a client that Stall made:
// JSON makes six bytes of each of its own.
func StallingGoal() string { return "go" + strings.Repeat("\x01", 60_000) }

// Stall asks `lernie serve` for an agent's events, and reads only the first line.
func Stall(addr, token, agent string) (io.Closer, error) {
	client, err := (&net.Dialer{Control: shrinkBuffers}).Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(client, "GET /api/agents/%s/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n\r\n", agent, token)
	if status, err := bufio.NewReader(client).ReadString('\n'); !strings.Contains(status, "200") {
		return nil, errors.Join(fmt.Errorf("the stream was refused: %q", status), err, client.Close())
	}
	return client, nil
}

// shrinkBuffers shrinks the sender's buffer too, which follows the size of a segment.
func shrinkBuffers(_, _ string, socket syscall.RawConn) (err error) {
	controlErr := socket.Control(func(fd uintptr) {
		err = errors.Join(syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 1024),
			syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, 536))
	})
	return errors.Join(controlErr, err)
}
