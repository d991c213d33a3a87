! Factors a covariance matrix and prints its log-determinant. Porting from LAPACK is a rename.
program factor
    use tile
    implicit none
    integer, parameter :: n = 1000
    double precision, parameter :: correlation = 0.9d0
    double precision, allocatable :: a(:, :)
    double precision :: logdet, exact
    character(200) :: message
    integer :: i, j, info

    allocate (a(n, n))
    do concurrent (j = 1:n, i = 1:n)
        a(i, j) = correlation**abs(i - j)
    end do

    call tile_dpotrf('L', n, a, n, info)
    if (info /= 0) then
        call tile_error_message(message)
        error stop trim(message)
    end if

    logdet = 2 * sum([(log(a(i, i)), i = 1, n)])
    exact = (n - 1) * log(1 - correlation**2)
    print '(a, f0.9, a, f0.9, a)', 'log det = ', logdet, ' (exactly ', exact, ')'
    if (.not. abs(logdet - exact) < 1d-8) error stop 'wrong log-determinant'
end program
