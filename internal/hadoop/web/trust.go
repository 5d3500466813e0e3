package web

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/bobbin/bobbin/internal/hadoop/site"
)

var errNoStore = errors.New("it is damaged, or is none of JKS, PKCS12 and PEM")

// trust is the system's certificates, those in SSL_CERT_FILE included, and the site's.
type trust struct {
	roots *x509.CertPool
	// missed says why the site's are not among them. That matters only once a server is not trusted.
	missed error
}

func loadTrust(hadoop *site.Config) trust {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	certificates, err := siteCertificates(hadoop)
	for _, certificate := range certificates {
		roots.AddCert(certificate)
	}
	return trust{roots: roots, missed: err}
}

func siteCertificates(hadoop *site.Config) ([]*x509.Certificate, error) {
	path, password, err := hadoop.TrustStore()
	if path == "" || err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	certificates, err := parseStore(data, password)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return certificates, nil
}

// explain adds the fix to a refusal of a server's certificate.
func (t trust) explain(refusal *tls.CertificateVerificationError) error {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](refusal); !ok {
		return fmt.Errorf("%w; the server needs a current certificate that has its host as a subject alternative name", refusal)
	}
	if t.missed != nil {
		return fmt.Errorf("%w; the site's trust store is of no use (%w), so name the cluster's CA certificate in SSL_CERT_FILE", refusal, t.missed)
	}
	return fmt.Errorf("%w; name the cluster's CA certificate in SSL_CERT_FILE, or a trust store in ssl-client.xml", refusal)
}

// parseStore goes by content, as Java does: a store that is declared JKS is often PKCS12.
func parseStore(data []byte, password string) (certificates []*x509.Certificate, err error) {
	if entries, isJKS := bytes.CutPrefix(data, []byte("\xfe\xed\xfe\xed\x00\x00\x00\x02")); isJKS {
		return parseJKS(entries)
	}
	if bytes.HasPrefix(data, []byte{0x30}) { // an ASN.1 sequence
		return pkcs12.DecodeTrustStore(data, password)
	}
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	if len(certificates) == 0 {
		return nil, errNoStore
	}
	return certificates, nil
}

// parseJKS needs no password, which guards only keys and a checksum. Like Java, it trusts the first certificate of a key.
func parseJKS(rest []byte) (certificates []*x509.Certificate, err error) {
	take := func(size uint64) (taken []byte) {
		if size > uint64(len(rest)) {
			rest, err = nil, errNoStore
			return nil
		}
		taken, rest = rest[:size], rest[size:]
		return taken
	}
	number := func(width uint64) uint64 {
		padded := append(make([]byte, 8), take(width)...)
		return binary.BigEndian.Uint64(padded[len(padded)-8:])
	}
	const keyEntry = 1
	for entries := number(4); entries > 0 && err == nil; entries-- {
		kind, chain := number(4), uint64(1)
		take(number(2) + 8) // the alias and a time
		if kind == keyEntry {
			take(number(4))
			chain = number(4)
		}
		for i := uint64(0); i < chain && err == nil; i++ {
			take(number(2)) // "X.509"
			if certificate, err := x509.ParseCertificate(take(number(4))); err == nil && i == 0 {
				certificates = append(certificates, certificate)
			}
		}
	}
	return certificates, err
}

// RefusedByTLS reports whether one side of a request did not accept the other's certificate, or its lack of one.
func RefusedByTLS(err error) bool {
	alert, isNet := errors.AsType[*net.OpError](err)
	return isNet && alert.Op == "remote error" || errors.As(err, new(*tls.CertificateVerificationError))
}
